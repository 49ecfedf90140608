/* Kernels that move bits. A last piece or block that would be short overlaps the one before it instead. */
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/simd.h"

enum { CHUNKS_PER_LOOK = 16, LONG_PIECE_BYTES = 256, MAX_SIDE = 16 };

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
      look_ahead(ahead, 3 * LONG_PIECE_BYTES / VECTOR_BYTES);
      UNROLLED
      for (int at = 0; at < LONG_PIECE_BYTES; at += VECTOR_BYTES)
        copy_chunk(target + start + at, source + start + at, VECTOR_BYTES);
    }
  }
}

INLINE void copy_in_chunks(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int chunk) {
  int64_t last = pattern->piece_bytes - chunk;
  int64_t count = pattern->to_count, chunks = last ? 2 + (last - 1) / chunk : 1;
  int64_t pieces_per_look = chunks == 1 ? CHUNKS_PER_LOOK : chunks <= 4 ? CHUNKS_PER_LOOK / 4 : 1;
  for (int64_t first = 0; first < count; first += pieces_per_look) {
    int64_t end = min_i64(count, first + pieces_per_look);
    look_ahead(ahead, (end - first) * chunks * (chunk == LINE_BYTES ? 3 : 1));
    if (last == 0) {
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
  return (Bytes)((VECTOR_OF(uint64_t)){0} + bits);
}

INLINE void fill(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int width) {
  int64_t last = pattern->piece_bytes - VECTOR_BYTES;
  for (int i = 0; i < pattern->to_count; i++) {
    Bytes value = repeated(from + pattern->from[i], width);
    char *target = to + pattern->to[i];
    look_ahead(ahead, 2 + last / VECTOR_BYTES);
    for (int64_t at = 0; at < last; at += VECTOR_BYTES) store_bytes(target + at, value);
    store_bytes(target + last, value);
  }
}

/* Each round of zips turns the bits of (row, column) by one place. */
INLINE void transpose_block(char *to, const int64_t *column, const char *from, const int64_t *row,
                            int width) {
  int side = VECTOR_BYTES / width;
  Bytes block[MAX_SIDE];
  UNROLLED
  for (int i = 0; i < side; i++) block[i] = load_bytes(from + row[i]);
  UNROLLED
  for (int round = 0; round < __builtin_ctz(side); round++) {
    Zipped pairs[MAX_SIDE / 2];
    UNROLLED
    for (int i = 0; i < side / 2; i++) pairs[i] = zip(block[i], block[i + side / 2], width);
    UNROLLED
    for (int i = 0; i < side; i++) block[i] = i % 2 ? pairs[i / 2].high : pairs[i / 2].low;
  }
  UNROLLED
  for (int j = 0; j < side; j++) store_bytes(to + column[j], block[j]);
}

INLINE void transpose(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int width) {
  int64_t side = VECTOR_BYTES / width, rows = pattern->from_count, columns = pattern->to_count;
  if (side > MAX_SIDE) __builtin_unreachable();
  for (int64_t next_j = 0; next_j < columns; next_j += side) {
    int64_t j = min_i64(next_j, columns - side);
    for (int64_t next_i = 0; next_i < rows; next_i += side) {
      int64_t i = min_i64(next_i, rows - side);
      look_ahead(ahead, 4 * side);
      transpose_block(to + i * width, pattern->to + j, from + j * width, pattern->from + i, width);
    }
  }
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
    __m512i piece[GROUP] = {0};
    look_ahead(ahead, (int64_t)GROUP * (plan->count + 2));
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

#ifdef __SSE2__
INLINE void stream_line(char *to, const char *from) {
  UNROLLED
  for (int at = 0; at < LINE_BYTES; at += VECTOR_BYTES) {
#if VECTOR_BYTES == 64
    _mm512_stream_si512((void *)(to + at), (__m512i)load_bytes(from + at));
#elif VECTOR_BYTES == 32
    _mm256_stream_si256((void *)(to + at), (__m256i)load_bytes(from + at));
#else
    _mm_stream_si128((void *)(to + at), (__m128i)load_bytes(from + at));
#endif
  }
}

/* From 1 to 63 bytes of a line, starting `place` bytes into it. */
INLINE void copy_part_of_line(char *to, const char *from, int64_t place, int64_t bytes) {
#if VECTOR_BYTES == 64
  __mmask64 part = ((UINT64_C(1) << bytes) - 1) << place;
  _mm512_mask_storeu_epi8(to - place, part, _mm512_maskz_loadu_epi8(part, from - place));
#else
  (void)place;
  memcpy(to, from, bytes);
#endif
}

INLINE int64_t place_in_line(const char *address) { return (int64_t)((uintptr_t)address % LINE_BYTES); }

/* The ends of a piece share their lines, so they take ordinary stores: last, when those lines have come. */
static void stream(const Pattern *pattern, Skip skip, char *to, const char *from, Lookahead *ahead) {
  enum { BYTES_PER_LOOK = 8 * LINE_BYTES, BYTES_PER_CYCLE = 8 };
  int64_t bytes = pattern->piece_bytes - skip.bytes, count = pattern->to_count;
  to += skip.bytes;
  from += skip.bytes;
  bool has_ends = false;
  for (int64_t i = skip.runs; i < count; i++) {
    char *start = to + pattern->to[i];
    if (place_in_line(start)) __builtin_prefetch(start, 1);
    if (place_in_line(start + bytes)) __builtin_prefetch(start + bytes - 1, 1);
    has_ends |= place_in_line(start) || place_in_line(start + bytes);
  }
  for (int64_t i = skip.runs; i < count; i++) {
    char *start = to + pattern->to[i];
    const char *source = from + pattern->from[i];
    for (int64_t at = -place_in_line(start) & (LINE_BYTES - 1); at + LINE_BYTES <= bytes;) {
      int64_t end = min_i64(bytes, at + BYTES_PER_LOOK);
      look_ahead(ahead, (end - at) / BYTES_PER_CYCLE);
      for (; at + LINE_BYTES <= end; at += LINE_BYTES) stream_line(start + at, source + at);
    }
  }
  for (int64_t i = skip.runs; i < count && has_ends; i++) {
    char *start = to + pattern->to[i];
    const char *source = from + pattern->from[i];
    int64_t head = min_i64(bytes, -place_in_line(start) & (LINE_BYTES - 1)),
            tail = (bytes - head) % LINE_BYTES;
    if (head) copy_part_of_line(start, source, place_in_line(start), head);
    if (tail) copy_part_of_line(start + bytes - tail, source + bytes - tail, 0, tail);
  }
}

static void fence(void) { _mm_sfence(); }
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
#endif
#ifdef __SSE2__
    .stream = stream,
    .fence = fence,
#endif
    .fill = {fill_1, fill_2, fill_4, fill_8},
    .transpose = {VECTOR_BYTES <= MAX_SIDE ? transpose_1 : NULL,
                  VECTOR_BYTES <= 2 * MAX_SIDE ? transpose_2 : NULL, transpose_4, transpose_8},
};
