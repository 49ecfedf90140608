/* Folds of one tile, along its lanes or across its lines. */
#ifndef RICCI_CPU_KERNELS_FOLD_H
#define RICCI_CPU_KERNELS_FOLD_H

#include "cpu/kernels/convert.h"

/* Independent chains hide the latency of the operator. */
enum { CHAINS = 4, STEPS_PER_LOOK = 2 };

typedef enum { TERM_PLAIN, TERM_F16, TERM_BF16, TERM_PRODUCT, TERM_COMPLEX_PRODUCT } TermKind;

/* What a kernel is specialised for. */
typedef struct {
  Combiner combiner;
  TermKind term;
} FoldKind;

INLINE Vector load_terms(FoldKind kind, const FoldTask *task, int64_t line, int64_t lane, int64_t count) {
  if (kind.term == TERM_F16 || kind.term == TERM_BF16)
    return load_halves(kind.term == TERM_F16 ? DTYPE_F16 : DTYPE_BF16,
                       (const uint16_t *)(task->a.data + task->a.line[line]) + lane, count);
  Vector a = load_some((const Lane *)(task->a.data + task->a.line[line]) + lane, count);
  if (kind.term == TERM_PLAIN) return a;
  Vector b = load_some((const Lane *)(task->b.data + task->b.line[line]) + lane, count);
  return kind.term == TERM_PRODUCT ? a * b : complex_product(a, b);
}

/* Lanes that leave a result alone. MAX and MIN can see any term twice, so they take the first. */
INLINE Vector neutral(FoldKind kind, const FoldTask *task, int64_t line) {
  switch (kind.combiner) {
  case COMBINE_ADD: return -splat(0);
  case COMBINE_MUL: return splat(1);
  case COMBINE_COMPLEX_MUL: return from_parts(splat(1), splat(0));
  default: return splat(*(const Lane *)(task->a.data + task->a.line[line]));
  }
}

/* Leaves the result in the first element. */
INLINE Vector fold_vector(Combiner combiner, Vector x, int width) {
  UNROLLED
  for (int round = 0; round < __builtin_ctz(VECTOR_BYTES / width); round++) {
    Zipped halves = zip((Bytes)x, (Bytes)x, width);
    x = combined(combiner, (Vector)halves.low, (Vector)halves.high);
  }
  return x;
}

/* Folds a line's lanes from i up to `lanes`. */
INLINE Vector fold_stretch(FoldKind kind, const FoldTask *task, int64_t line, int64_t i, int64_t lanes,
                           Lookahead *ahead) {
  Vector none = neutral(kind, task, line), chain[CHAINS] = {none, none, none, none};
  while (i + CHAINS * LANES <= lanes) {
    int64_t end = min_i64(lanes, i + STEPS_PER_LOOK * CHAINS * LANES);
    look_ahead(ahead, (end - i) / LANES);
    for (; i + CHAINS * LANES <= end; i += CHAINS * LANES) {
      UNROLLED
      for (int c = 0; c < CHAINS; c++)
        chain[c] = combined(kind.combiner, chain[c], load_terms(kind, task, line, i + c * LANES, LANES));
    }
  }
  look_ahead(ahead, 4 * CHAINS);
  UNROLLED
  for (int c = 1; c < CHAINS; c++) {
    if (i + LANES > lanes) break;
    chain[c] = combined(kind.combiner, chain[c], load_terms(kind, task, line, i, LANES));
    i += LANES;
  }
  if (i < lanes) {
    Mask valid = lane_numbers() < (int32_t)(lanes - i);
    chain[0] =
        combined(kind.combiner, chain[0], choose(valid, load_terms(kind, task, line, i, lanes - i), none));
  }
  return combined(kind.combiner, combined(kind.combiner, chain[0], chain[1]),
                  combined(kind.combiner, chain[2], chain[3]));
}

INLINE void fold_lanes_as(FoldKind kind, const FoldTask *task, Lookahead *ahead) {
  Lane *result = task->result;
  const int64_t stretch = LANES * CHAINS * LONGEST_CHAIN;
  for (int64_t line = 0; line < task->lines; line++) {
    Vector total = {};
    for (int64_t first = 0; first < task->lanes; first += stretch) {
      Vector part = fold_stretch(kind, task, line, first, min_i64(first + stretch, task->lanes), ahead);
      total = first > 0 ? combined(kind.combiner, total, part) : part;
    }
    if (LANE_IS_FLOAT && task->is_complex) {
      total = fold_vector(kind.combiner, total, 2 * LANE_BYTES);
      result[2 * line] = total[0];
      result[2 * line + 1] = total[1];
    } else {
      result[line] = fold_vector(kind.combiner, total, LANE_BYTES)[0];
    }
  }
}

/* A strip of `vectors` vectors, each of `count` lanes. */
INLINE void fold_strip(FoldKind kind, const FoldTask *task, int64_t lane, int vectors, int64_t count,
                       Lookahead *ahead) {
  Vector chain[CHAINS];
  UNROLLED
  for (int c = 0; c < vectors; c++) chain[c] = load_terms(kind, task, 0, lane + c * LANES, count);
  for (int64_t line = 1; line < task->lines; line++) {
    if (line % STEPS_PER_LOOK == 1) look_ahead(ahead, STEPS_PER_LOOK * vectors);
    UNROLLED
    for (int c = 0; c < vectors; c++)
      chain[c] = combined(kind.combiner, chain[c], load_terms(kind, task, line, lane + c * LANES, count));
  }
  UNROLLED
  for (int c = 0; c < vectors; c++) store_some((Lane *)task->result + lane + c * LANES, chain[c], count);
}

INLINE void fold_lines_as(FoldKind kind, const FoldTask *task, Lookahead *ahead) {
  int64_t i = 0;
  for (; i + CHAINS * LANES <= task->lanes; i += CHAINS * LANES)
    fold_strip(kind, task, i, CHAINS, LANES, ahead);
  for (; i < task->lanes; i += LANES) fold_strip(kind, task, i, 1, task->lanes - i, ahead);
}

INLINE void specialise_fold(void (*fold)(FoldKind, const FoldTask *, Lookahead *), FoldTask task,
                            Lookahead *ahead) {
  if (LANE_IS_FLOAT && task.b.data && task.is_complex)
    fold((FoldKind){COMBINE_ADD, TERM_COMPLEX_PRODUCT}, &task, ahead);
  else if (task.b.data)
    fold((FoldKind){COMBINE_ADD, TERM_PRODUCT}, &task, ahead);
  else if (LANE_IS_FLOAT && LANE_BYTES == 4 && task.a_type == DTYPE_F16)
    fold((FoldKind){COMBINE_ADD, TERM_F16}, &task, ahead);
  else if (LANE_IS_FLOAT && LANE_BYTES == 4 && task.a_type == DTYPE_BF16)
    fold((FoldKind){COMBINE_ADD, TERM_BF16}, &task, ahead);
  else if (task.combiner == COMBINE_ADD)
    fold((FoldKind){COMBINE_ADD, TERM_PLAIN}, &task, ahead);
  else if (task.combiner == COMBINE_MAX)
    fold((FoldKind){COMBINE_MAX, TERM_PLAIN}, &task, ahead);
  else if (task.combiner == COMBINE_MIN)
    fold((FoldKind){COMBINE_MIN, TERM_PLAIN}, &task, ahead);
  else if (LANE_IS_FLOAT && task.is_complex)
    fold((FoldKind){COMBINE_COMPLEX_MUL, TERM_PLAIN}, &task, ahead);
  else
    fold((FoldKind){COMBINE_MUL, TERM_PLAIN}, &task, ahead);
}

static void fold_lanes(const FoldTask *task, Lookahead *ahead) {
  specialise_fold(fold_lanes_as, *task, ahead);
}
static void fold_lines(const FoldTask *task, Lookahead *ahead) {
  specialise_fold(fold_lines_as, *task, ahead);
}

#endif
