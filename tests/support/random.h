/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef RICCI_TESTS_RANDOM_H
#define RICCI_TESTS_RANDOM_H

#include <stdint.h>

typedef struct {
  uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
  uint64_t bits = random->state += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/* Both ends are included. */
static inline int random_int(Random *random, int least, int most) {
  return least + (int)(random_bits(random) % (uint64_t)(most - least + 1));
}

static inline double random_real(Random *random, double least, double most) {
  return least + (most - least) * ((double)(random_bits(random) >> 11) * 0x1p-53);
}

static inline bool random_chance(Random *random, double chance) { return random_real(random, 0, 1) < chance; }

#define RANDOM_PICK(random, array) (array)[random_int(random, 0, COUNT_OF(array) - 1)]

#endif
