/* The true result, from plain loops in long double or 128-bit integers, and how far from it an answer may be.
 */
#ifndef RICCI_TESTS_REFERENCE_H
#define RICCI_TESTS_REFERENCE_H

#include "support/case.h"

/* A size for each part of a complex number. */
typedef struct {
  double re, im;
} Sizes;

typedef struct {
  union {
    struct {
      long double re, im;
    };
    __int128 integer;
  };
  Sizes error;
} Expected;

/* One for each element of the output, the first mode fastest. The caller frees them. */
Expected *reference_compute(const Case *problem, char *const origin[]);

/* The error allows for the rounding to that type too. */
bool reference_accepts(const Expected *expected, Type type, Value got);

#endif
