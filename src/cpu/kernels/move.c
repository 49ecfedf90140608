/* Kernels that move bits. A last piece or block that would be short overlaps the one before it instead. */
#include <stddef.h>

#include "cpu/kernels/backlog.h"
#include "cpu/kernels/braid.h"
#include "cpu/kernels/butterfly.h"

enum { CHUNKS_PER_LOOK = 16, LONG_PIECE_BYTES = 256, BYTES_PER_LOOK = 1024 };

/* All of it is read before any is written, since a copy may be in place. */
INLINE void copy_chunk(char *to, const char *from, int bytes) {
  typedef uint8_t Bytes32 __attribute__((vector_size(32), aligned(1), may_alias));
  typedef uint8_t Bytes16 __attribute__((vector_size(16), aligned(1), may_alias));
  if (bytes == VECTOR_BYTES)
    store_bytes(to, load_bytes(from));
  else if (bytes == sizeof(Bytes32))
    *(Bytes32 *)to = *(const Bytes32 *)from;
  else if (bytes == sizeof(Bytes16))
    *(Bytes16 *)to = *(const Bytes16 *)from;
  else
    memmove(to, from, bytes);
}

static void copy_long_pieces(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  int64_t last = pattern->piece_bytes - LONG_PIECE_BYTES;
  for (int i = 0; i < pattern->to_count; i++) {
    char *target = to + pattern->to[i];
    const char *source = from + pattern->from[i];
    for (int64_t next = 0; next < last + LONG_PIECE_BYTES; next += LONG_PIECE_BYTES) {
      int64_t start = min_i64(next, last);
      keep_pace(ahead, 3 * LONG_PIECE_BYTES / VECTOR_BYTES);
      UNROLLED
      for (int at = 0; at < LONG_PIECE_BYTES; at += VECTOR_BYTES)
        copy_chunk(target + start + at, source + start + at, VECTOR_BYTES);
    }
  }
}

INLINE void copy_in_chunks(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int chunk) {
  int64_t last = pattern->piece_bytes - chunk;
  int64_t count = pattern->to_count, chunks = last ? 2 + (last - 1) / chunk : 1;
  int64_t chunks_per_look = max_i64(CHUNKS_PER_LOOK, LONG_PIECE_BYTES / chunk);
  int64_t pieces_per_look = chunks == 1 ? chunks_per_look : chunks <= 4 ? chunks_per_look / 4 : 1;
  for (int64_t first = 0; first < count; first += pieces_per_look) {
    int64_t end = min_i64(count, first + pieces_per_look);
    keep_pace(ahead, (end - first) * chunks * (chunk == LINE_BYTES ? 3 : 1));
    if (last == 0) {
#pragma GCC unroll 4
      for (int64_t i = first; i < end; i++) copy_chunk(to + pattern->to[i], from + pattern->from[i], chunk);
      continue;
    }
    for (int64_t i = first; i < end; i++) {
      char *target = to + pattern->to[i];
      const char *source = from + pattern->from[i];
      copy_chunk(target, source, chunk);
      if (chunk == VECTOR_BYTES)
        for (int64_t at = chunk; at < last; at += chunk) copy_chunk(target + at, source + at, chunk);
      copy_chunk(target + last, source + last, chunk);
    }
  }
}

static void copy(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  int64_t bytes = pattern->piece_bytes;
  /* Each chunk's size is a constant, so that it is one load and one store. */
  if (bytes >= 4 * (int64_t)LONG_PIECE_BYTES)
    copy_long_pieces(pattern, to, from, ahead);
  else if (VECTOR_BYTES >= 64 && bytes >= 64)
    copy_in_chunks(pattern, to, from, ahead, 64);
  else if (VECTOR_BYTES >= 32 && bytes >= 32)
    copy_in_chunks(pattern, to, from, ahead, 32);
  else if (bytes >= 16)
    copy_in_chunks(pattern, to, from, ahead, 16);
  else if (bytes >= 8)
    copy_in_chunks(pattern, to, from, ahead, 8);
  else if (bytes >= 4)
    copy_in_chunks(pattern, to, from, ahead, 4);
  else if (bytes >= 2)
    copy_in_chunks(pattern, to, from, ahead, 2);
  else
    copy_in_chunks(pattern, to, from, ahead, 1);
}

INLINE Bytes repeated(const char *element, int width) {
  uint64_t bits = 0;
  for (int at = 0; at < (int)sizeof bits; at += width) memcpy((char *)&bits + at, element, width);
  return (Bytes)((VECTOR_OF(uint64_t)){} + bits);
}

INLINE void fill(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int width) {
  int64_t last = pattern->piece_bytes - VECTOR_BYTES;
  for (int i = 0; i < pattern->to_count; i++) {
    Bytes value = repeated(from + pattern->from[i], width);
    char *target = to + pattern->to[i];
    keep_pace(ahead, 2 + last / VECTOR_BYTES);
    for (int64_t at = 0; at < last; at += VECTOR_BYTES) store_bytes(target + at, value);
    store_bytes(target + last, value);
  }
}

/* The rest of the vector may hold anything. */
INLINE Bytes load_half_vector(const char *from) {
#if VECTOR_BYTES == 64
  return (Bytes)_mm512_castsi256_si512(_mm256_loadu_si256((const void *)from));
#else
  return load_first_bytes(from, VECTOR_BYTES / 2);
#endif
}

/* Each round of zips turns the bits of (row, column) by one place. */
INLINE void transpose_quads(Bytes *rows, int width) {
  int side = QUAD_BYTES / width;
  UNROLLED
  for (int round = 0; round < __builtin_ctz(side); round++) {
    Zipped pairs[MAX_SIDE / 2];
    UNROLLED
    for (int i = 0; i < side / 2; i++) pairs[i] = zip_quads(rows[i], rows[i + side / 2], width);
    UNROLLED
    for (int i = 0; i < side; i++) rows[i] = i % 2 ? pairs[i / 2].high : pairs[i / 2].low;
  }
}

/* Squares of 16 bytes a side change places, and each is then transposed. Only the last `kept` columns are
 * stored, and the compiler drops the zips that they do not need. */
INLINE void transpose_block(char *to, const int64_t *column, const char *from, const int64_t *row, int width,
                            int kept) {
  int side = (int)min_i64(VECTOR_BYTES / width, MAX_SIDE), lane = VECTOR_BYTES / side;
  Bytes block[MAX_SIDE];
  __asm__("" : "+r"(to), "+r"(column), "+r"(from)); /* or GCC spends a register on each address */
  UNROLLED
  for (int i = 0; i < side; i++)
    block[i] =
        lane == width
            ? load_bytes(from + row[i])
            : zip(load_half_vector(from + row[2 * i]), load_half_vector(from + row[2 * i + 1]), width).low;
  int group = QUAD_BYTES / lane;
  UNROLLED
  for (int round = 0; round < __builtin_ctz(VECTOR_BYTES / QUAD_BYTES); round++) {
    int apart = group << round;
    UNROLLED
    for (int i = 0; i < side; i++) {
      if (i & apart) continue;
      Zipped pair = unzip(block[i], block[i + apart], VECTOR_BYTES / 2 >> round);
      block[i] = pair.low;
      block[i + apart] = pair.high;
    }
  }
  UNROLLED
  for (int quad = 0; quad < VECTOR_BYTES / QUAD_BYTES; quad++) {
    /* The rounds leave the groups with the bits of their numbers reversed. */
    Bytes *rows = block + group * (VECTOR_BYTES == 64 ? quad / 2 + quad % 2 * 2 : quad);
    transpose_quads(rows, lane);
    UNROLLED
    for (int j = 0; j < group; j++)
      if (quad * group + j >= side - kept) store_bytes(to + column[quad * group + j], rows[j]);
  }
}

INLINE void transpose_strip(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int width,
                            int64_t first_column, int kept) {
  int64_t height = VECTOR_BYTES / width, rows = pattern->from_count;
  int64_t rows_per_look = height * max_i64(1, BYTES_PER_LOOK / (VECTOR_BYTES * min_i64(height, MAX_SIDE)));
  for (int64_t next = 0; next < rows;) {
    int64_t end = min_i64(next + rows_per_look, rows);
    keep_pace(ahead, ceil_div(end - next, height) * (height + 3 * kept));
    for (; next < end; next += height) {
      int64_t i = min_i64(next, rows - height);
      transpose_block(to + i * width, pattern->to + first_column, from + first_column * width,
                      pattern->from + i, width, kept);
    }
  }
}

INLINE void transpose(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int width) {
  int side = (int)min_i64(VECTOR_BYTES / width, MAX_SIDE);
  int64_t columns = pattern->to_count, left = columns;
  if (VECTOR_BYTES / width > 2 * MAX_SIDE) unreachable();
  for (; left > side / 2; left -= side)
    transpose_strip(pattern, to, from, ahead, width, columns - max_i64(left, side), side);
  if (left > side / 4)
    transpose_strip(pattern, to, from, ahead, width, columns - side, side / 2);
  else if (left > 0)
    transpose_strip(pattern, to, from, ahead, width, columns - side, side / 4);
}

#if VECTOR_BYTES == 64
/* Several pieces at a time share the loads of the masks. Those past the end repeat the last. */
static void shuffle(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  enum { GROUP = 4 };
  const Shuffle *plan = &pattern->shuffle;
  __m512i place = _mm512_loadu_si512(plan->place);
  __mmask32 written = UINT32_MAX >> (MAX_SHUFFLED_LANES - pattern->piece_bytes / 2);
  int64_t last = pattern->to_count - 1;
  for (int64_t first = 0; first <= last; first += GROUP) {
    __m512i piece[GROUP] = {};
    keep_pace(ahead, (int64_t)GROUP * (plan->count + 2));
    for (int w = 0; w < plan->count; w++) {
      UNROLLED
      for (int i = 0; i < GROUP; i++) {
        const char *window = from + pattern->from[min_i64(first + i, last)] + plan->window[w].offset;
        piece[i] = _mm512_mask_permutexvar_epi16(piece[i], plan->window[w].supplied, place,
                                                 _mm512_maskz_loadu_epi16(plan->window[w].read, window));
      }
    }
    UNROLLED
    for (int i = 0; i < GROUP; i++)
      _mm512_mask_storeu_epi16(to + pattern->to[min_i64(first + i, last)], written, piece[i]);
  }
}
#endif

static void fill_1(const Pattern *p, char *to, const char *from, Lookahead *a) { fill(p, to, from, a, 1); }
static void fill_2(const Pattern *p, char *to, const char *from, Lookahead *a) { fill(p, to, from, a, 2); }
static void fill_4(const Pattern *p, char *to, const char *from, Lookahead *a) { fill(p, to, from, a, 4); }
static void fill_8(const Pattern *p, char *to, const char *from, Lookahead *a) { fill(p, to, from, a, 8); }

static void transpose_1(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  transpose(pattern, to, from, ahead, 1);
}
static void transpose_2(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  transpose(pattern, to, from, ahead, 2);
}
static void transpose_4(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  transpose(pattern, to, from, ahead, 4);
}
static void transpose_8(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  transpose(pattern, to, from, ahead, 8);
}

const MoveKernels KERNEL_TABLE = {
    .vector_bytes = VECTOR_BYTES,
    .copy = copy,
#if VECTOR_BYTES == 64
    .shuffle = shuffle,
    .butterfly = butterfly,
#endif
#ifdef __AVX2__
    .braid = braid,
#endif
#ifdef __SSE2__
    .drain = drain,
    .fence = fence,
#endif
    .fill = {fill_1, fill_2, fill_4, fill_8},
    .transpose = {VECTOR_BYTES <= MAX_SIDE ? transpose_1 : nullptr, transpose_2, transpose_4, transpose_8},
};
