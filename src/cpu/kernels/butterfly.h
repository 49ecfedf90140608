/* The kernel of a Butterfly. A wing is the widest vector whose 2-byte lanes can be permuted. */
#ifndef RICCI_CPU_KERNELS_BUTTERFLY_H
#define RICCI_CPU_KERNELS_BUTTERFLY_H

#include "cpu/kernels/backlog.h"

#ifdef __AVX2__
#if VECTOR_BYTES == 64
typedef __m512i Wing;
typedef __m512i Picks;

INLINE Picks picks_of(const uint16_t *place) { return _mm512_loadu_si512(place); }
INLINE Wing pick(Wing x, Wing y, Picks picks) { return _mm512_permutex2var_epi16(x, picks, y); }
#else
typedef __m128i Wing;

/* The bytes to take from each of the two. One with its top bit set gives 0. */
typedef struct {
  __m128i of_x, of_y;
} Picks;

INLINE Picks picks_of(const uint16_t *place) {
  __v16qu bytes = (__v16qu)((__v8hu)_mm_loadu_si128((const void *)place) * 0x202 + 0x100);
  return (Picks){(__m128i)(bytes + 0x70), (__m128i)(bytes - 0x10)};
}

INLINE Wing pick(Wing x, Wing y, Picks picks) {
  return _mm_shuffle_epi8(x, picks.of_x) | _mm_shuffle_epi8(y, picks.of_y);
}
#endif

INLINE void butterfly_of(const Pattern *pattern, char *to, const char *from, Lookahead *ahead, int rounds) {
  enum { VECTORS_PER_LOOK = MAX_SIDE * LINE_BYTES / sizeof(Wing) };
  const Butterfly *plan = &pattern->butterfly;
  int vectors = 1 << rounds;
  Picks picks[MAX_ROUNDS][2];
  UNROLLED
  for (int i = 0; i < 2 * rounds; i++) picks[i / 2][i % 2] = picks_of(plan->place[i / 2][i % 2]);
  for (int64_t piece = 0; piece < pattern->to_count; piece++) {
    if (piece % (VECTORS_PER_LOOK / vectors) == 0) keep_pace(ahead, (int64_t)VECTORS_PER_LOOK * (rounds + 1));
    const char *source = from + pattern->from[piece];
    char *target = to + pattern->to[piece];
    Wing block[MAX_SIDE];
    UNROLLED
    for (int i = 0; i < vectors; i++) memcpy(&block[i], source + plan->from[i], sizeof(Wing));
    UNROLLED
    for (int round = 0; round < rounds; round++) {
      UNROLLED
      for (int i = 0; i < vectors; i++) {
        if (i >> round & 1) continue;
        Wing x = block[i], y = block[i + (1 << round)];
        block[i] = pick(x, y, picks[round][0]);
        block[i + (1 << round)] = pick(x, y, picks[round][1]);
      }
    }
    UNROLLED
    for (int i = 0; i < vectors; i++) memcpy(target + plan->to[i], &block[i], sizeof(Wing));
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
