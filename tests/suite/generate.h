/* Random cases. */
#ifndef RICCI_TESTS_GENERATE_H
#define RICCI_TESTS_GENERATE_H

#include "support/case.h"
#include "support/random.h"

enum { ANY = -1 };

typedef enum {
  STYLE_USUAL,
  STYLE_FAR,  /* one tensor spans over 2^31 elements */
  STYLE_HEAVY /* a contraction of floating-point matrices, all of them big */
} Style;

typedef struct {
  int kind, type; /* or ANY */
  double scale;   /* multiplies the limit on elements */
  Style style;
} Wishes;

Case generate_case(uint64_t seed, const Wishes *wishes);

/* Gives the tensors their labels and extents. `oddity` is the chance of each unusual feature. */
void generate_shape(Random *random, const Wishes *wishes, double oddity, Case *problem);

#endif
