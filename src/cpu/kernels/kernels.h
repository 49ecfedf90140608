/* The kernels, as the strategies see them. Each is written once and compiled for every instruction set.
 * Offsets are in bytes. Counts are in lanes, so a complex number counts twice. */
#ifndef RICCI_CPU_KERNELS_KERNELS_H
#define RICCI_CPU_KERNELS_KERNELS_H

#include <cutensor/types.h>

#include "cpu/kernels/lookahead.h"

enum {
  QUAD_BYTES = 16,
  PATTERN_CAPACITY = 256,
  MAX_WINDOWS = 8,
  SHUFFLED_LANE_BYTES = 2,
  MAX_SHUFFLED_LANES = 32,
  MAX_ROUNDS = 4,
  MAX_STRANDS = 8,
  NO_PICK = 0x80
};

typedef struct {
  int64_t offset;
  uint32_t read, supplied; /* masks of its own lanes, and of the piece's */
} Window;

/* A piece of at most one vector, made of 2-byte lanes that are picked from a few vectors of the source. */
typedef struct {
  int count;
  Window window[MAX_WINDOWS];
  uint16_t place[MAX_SHUFFLED_LANES]; /* of each lane of the piece in its window */
} Shuffle;

/* A piece of 2^rounds vectors, for layouts whose innermost loops are powers of two. Round r pairs the vectors
 * that differ in bit r of their number, and picks the 2-byte lanes of two new ones from each pair. */
typedef struct {
  int rounds;
  int64_t from[1 << MAX_ROUNDS], to[1 << MAX_ROUNDS];
  uint16_t place[MAX_ROUNDS][2][MAX_SHUFFLED_LANES];
} Butterfly;

/* A piece of a few quads, for layouts whose innermost loops are too short to transpose. Each quad of the
 * destination picks its bytes from all of the source's. Each table of picks is there twice. */
typedef struct {
  int strands;
  int64_t from[MAX_STRANDS], to[MAX_STRANDS];
  uint8_t pick[MAX_STRANDS][MAX_STRANDS][2 * QUAD_BYTES];
} Braid;

/* Pieces to copy. In a transposition, they form a matrix of single elements instead: row i starts at from[i]
 * and is contiguous in the source, and column j starts at to[j] and is contiguous in the destination. */
typedef struct {
  int64_t piece_bytes;
  int from_count, to_count;
  int64_t from[PATTERN_CAPACITY], to[PATTERN_CAPACITY];
  union {
    Shuffle shuffle;
    Butterfly butterfly;
    Braid braid;
  };
} Pattern;

typedef void MoveKernel(const Pattern *pattern, char *to, const char *from, Lookahead *ahead);

/* Pieces that wait to be written past the caches. Such stores are slow to drain, so a kernel that makes a few
 * at a time overlaps them with its own work. */
struct Backlog {
  const Pattern *pattern;
  char *to;
  const char *from;
  int64_t bytes;       /* of each piece */
  int part_bits;       /* a long piece is written in 2^part_bits parts */
  int64_t part, parts; /* the next to write, and the count over all pieces */
  const char *next_to; /* where the same pattern goes afterwards */
  int64_t cycles;      /* of the kernel's work so far */
  int64_t pace;        /* parts a cycle, with PACE_BITS bits of fraction */
};

static inline int64_t place_in_line(const char *address) {
  return (int64_t)((uintptr_t)address % LINE_BYTES);
}

/* The ends of a piece share their lines with its neighbours, and so take ordinary stores. */
static inline void prefetch_ends(const char *piece, int64_t bytes) {
  if (place_in_line(piece)) __builtin_prefetch(piece, 1);
  if (place_in_line(piece + bytes)) __builtin_prefetch(piece + bytes, 1);
}

/* A transposed block is a vector high, and as wide unless that would not fit in registers. */
enum { MAX_SIDE = 16 };

/* Widths are 1, 2, 4 and 8 bytes. */
enum { WIDTH_COUNT = 4 };

typedef struct {
  int vector_bytes;
  MoveKernel *copy;
  /* NULL without masks and permutes of 2-byte lanes. */
  MoveKernel *shuffle, *butterfly;
  /* NULL without shuffles of bytes. */
  MoveKernel *braid;
  /* Repeats one element over a piece, which is at least a vector long. */
  MoveKernel *fill[WIDTH_COUNT];
  /* The matrix holds at least a block. NULL where a narrower set must serve. */
  MoveKernel *transpose[WIDTH_COUNT];
  /* Writes the rest of a backlog, which other threads see after the fence. NULL without such stores. */
  void (*drain)(Backlog *backlog, Lookahead *ahead);
  void (*fence)(void);
} MoveKernels;

typedef enum { COMBINE_ADD, COMBINE_MUL, COMBINE_COMPLEX_MUL, COMBINE_MAX, COMBINE_MIN } Combiner;

/* Lines of contiguous lanes. */
typedef struct {
  const char *data;
  const int64_t *line;
} Lines;

/* The most terms that a fold combines one after another, however narrow its vectors are. */
enum { LONGEST_CHAIN = 64 };

/* The terms are a, or a b if b has data. */
typedef struct {
  Combiner combiner;
  bool is_complex;
  Dtype a_type; /* that of the arithmetic, or a half type in a plain sum of floats */
  int64_t lanes, lines;
  Lines a, b;
  void *result;
} FoldTask;

/* sums(m, n) = the sum over k of a(m, k) b(k, n). The rows m are lanes, in whole vectors. */
typedef struct {
  bool is_complex, accumulate;
  bool widens; /* pairs go through plain arithmetic, which keeps subnormals and follows the rounding mode */
  int64_t vectors, columns, depth;
  Lines a; /* a line for each k */
  const char *b;
  const int64_t *b_depth, *b_column;
  char *sums;
  const int64_t *sums_column;
  int64_t a_pitch, b_pitch, sums_pitch; /* of the lines, for kernels that take squares */
} ProductTask;

/* to = combiner(x, y), plus the addend if there is one. */
typedef struct {
  Combiner combiner;
  bool streams; /* past the caches; other threads see it after the fence */
  void *to;
  const void *x, *y, *addend;
  int64_t lanes;
} LineTask;

typedef struct {
  const uint16_t *line; /* or NULL, for the scalar alone */
  float scalar;
} HalfTerm;

/* Two or three scaled terms, combined in turn. */
typedef struct {
  Dtype type;
  bool streams;
  int terms;
  Combiner combiner[2];
  HalfTerm term[3];
  uint16_t *to;
  int64_t lanes;
} HalfLineTask;

/* Arithmetic on one real or integer type. An output may be an input, except in conversions. */
typedef struct {
  int vector_bytes;
  void (*widen)(void *to, const void *from, Dtype from_type, int64_t count);
  void (*narrow)(void *to, Dtype to_type, const void *from, int64_t count);
  /* Turns `count` real numbers into complex ones. */
  void (*complexify)(void *to, const void *from, int64_t count);
  /* CONJ takes pairs of lanes. */
  void (*unary)(cutensorOperator_t op, void *to, const void *from, int64_t count);
  void (*fill)(void *to, Scalar value, bool is_complex, int64_t count);
  void (*scale)(void *to, const void *from, Scalar factor, int64_t count, Lookahead *ahead);
  void (*combine)(Combiner combiner, void *to, const void *x, const void *y, int64_t count, Lookahead *ahead);
  void (*combine_line)(const LineTask *task, Lookahead *ahead);
  void (*combine_halves)(const HalfLineTask *task, Lookahead *ahead); /* for float alone */
  /* One result for each line; one result for each lane. */
  void (*fold_lanes)(const FoldTask *task, Lookahead *ahead);
  void (*fold_lines)(const FoldTask *task, Lookahead *ahead);
  void (*multiply)(const ProductTask *task, Lookahead *ahead);
} ArithmeticKernels;

/* Planes of lines of bfloat16 lanes, to be paired along the lanes or across the lines. Lines and planes start
 * as many lanes apart before as after, so half of the result's room stays empty. */
typedef struct {
  bool along_lanes;
  int64_t lanes, lines, planes, pitch, plane_pitch;
  int square; /* zeros pad K to a multiple of this many pairs */
  const void *from;
  void *to;
} PairTask;

/* The shapes of AMX's registers, as the processor lays them out. */
typedef struct {
  uint8_t palette, reserved[15];
  uint16_t line_bytes[16];
  uint8_t lines[16];
} AmxConfig;

/* Products in single precision, where each lane of a and b holds two bfloat16 numbers for two values of k. */
typedef struct {
  /* 1, or the side of the squares that it reads whole. The lanes of both a and b then run in whole vectors,
   * those of b along K. */
  int square;
  /* Returns whether some number is so small that its products must widen. */
  bool (*pack)(const PairTask *task, Lookahead *ahead);
  void (*multiply)(const ProductTask *task, Lookahead *ahead);
  /* Called around the products, unless they are NULL. */
  void (*enter)(AmxConfig *callers);
  void (*leave)(const AmxConfig *callers);
} PairKernels;

#endif
