/* Random cases. */
#ifndef RICCI_TESTS_GENERATE_H
#define RICCI_TESTS_GENERATE_H

#include "support/case.h"
#include "support/random.h"

enum { ANY = -1 };

typedef struct {
  int kind, type; /* or ANY */
  double scale;   /* multiplies the limits on elements and work */
  bool far;       /* one tensor spans over 2^31 elements */
} Wishes;

Case generate_case(uint64_t seed, const Wishes *wishes);

/* Gives the tensors their labels and extents. `oddity` is the chance of each unusual feature. */
void generate_shape(Random *random, double scale, double oddity, Case *problem);

#endif
