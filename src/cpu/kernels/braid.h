/* The kernel of a Braid. Each half of a 32-byte register works on a piece of its own. */
#ifndef RICCI_CPU_KERNELS_BRAID_H
#define RICCI_CPU_KERNELS_BRAID_H

#include "cpu/kernels/backlog.h"

#ifdef __AVX2__
INLINE void braid_of(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int strands) {
  enum { PIECES_PER_LOOK = 16 };
  const Braid *plan = &pattern->braid;
  const int64_t last = pattern->to_count - 1;
  for (int64_t first = 0; first <= last; first += 2) {
    if (first % PIECES_PER_LOOK == 0)
      keep_pace(ahead, (int64_t)PIECES_PER_LOOK * strands * (strands + 3) / 4);
    const int64_t second = min_i64(first + 1, last);
    const char *source[2] = {from + pattern->from[first], from + pattern->from[second]};
    char *target[2] = {to + pattern->to[first], to + pattern->to[second]};
    __m256i quads[MAX_STRANDS];
    UNROLLED
    for (int i = 0; i < strands; i++)
      quads[i] = _mm256_loadu2_m128i((const void *)(source[1] + plan->from[i]),
                                     (const void *)(source[0] + plan->from[i]));
    UNROLLED
    for (int i = 0; i < strands; i++) {
      __m256i picked = {};
      UNROLLED
      for (int j = 0; j < strands; j++)
        picked |= _mm256_shuffle_epi8(quads[j], _mm256_loadu_si256((const void *)plan->pick[i][j]));
      _mm256_storeu2_m128i((void *)(target[1] + plan->to[i]), (void *)(target[0] + plan->to[i]), picked);
    }
  }
}

static void braid(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  switch (pattern->braid.strands) {
  case 1: braid_of(pattern, to, from, ahead, 1); break;
  case 2: braid_of(pattern, to, from, ahead, 2); break;
  case 3: braid_of(pattern, to, from, ahead, 3); break;
  case 4: braid_of(pattern, to, from, ahead, 4); break;
  case 5: braid_of(pattern, to, from, ahead, 5); break;
  case 6: braid_of(pattern, to, from, ahead, 6); break;
  case 7: braid_of(pattern, to, from, ahead, 7); break;
  default: braid_of(pattern, to, from, ahead, MAX_STRANDS);
  }
}
#endif

#endif
