/* The kernel of a Butterfly. */
#ifndef RICCI_CPU_KERNELS_BUTTERFLY_H
#define RICCI_CPU_KERNELS_BUTTERFLY_H

#include "cpu/kernels/backlog.h"

#if VECTOR_BYTES == 64
INLINE void butterfly_of(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int rounds) {
  const Butterfly *plan = &pattern->butterfly;
  int vectors = 1 << rounds;
  __m512i picks[MAX_ROUNDS][2];
  UNROLLED
  for (int i = 0; i < 2 * rounds; i++) picks[i / 2][i % 2] = _mm512_loadu_si512(plan->place[i / 2][i % 2]);
  for (int64_t piece = 0; piece < pattern->to_count; piece++) {
    if (piece % (MAX_SIDE / vectors) == 0) keep_pace(ahead, (int64_t)MAX_SIDE * (rounds + 1));
    const char *source = from + pattern->from[piece];
    char *target = to + pattern->to[piece];
    __m512i block[MAX_SIDE];
    UNROLLED
    for (int i = 0; i < vectors; i++) block[i] = _mm512_loadu_si512(source + plan->from[i]);
    UNROLLED
    for (int round = 0; round < rounds; round++) {
      UNROLLED
      for (int i = 0; i < vectors; i++) {
        if (i >> round & 1) continue;
        __m512i x = block[i], y = block[i + (1 << round)];
        block[i] = _mm512_permutex2var_epi16(x, picks[round][0], y);
        block[i + (1 << round)] = _mm512_permutex2var_epi16(x, picks[round][1], y);
      }
    }
    UNROLLED
    for (int i = 0; i < vectors; i++) _mm512_storeu_si512(target + plan->to[i], block[i]);
  }
}

static void butterfly(const Pattern *pattern, char *to, const char *from, Lookahead *ahead) {
  switch (pattern->butterfly.rounds) {
  case 1: butterfly_of(pattern, to, from, ahead, 1); break;
  case 2: butterfly_of(pattern, to, from, ahead, 2); break;
  case 3: butterfly_of(pattern, to, from, ahead, 3); break;
  default: butterfly_of(pattern, to, from, ahead, 4);
  }
}
#endif

#endif
