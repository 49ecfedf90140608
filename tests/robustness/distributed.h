/* The tests of test_distributed that have files of their own. */
#ifndef RICCI_TESTS_DISTRIBUTED_H
#define RICCI_TESTS_DISTRIBUTED_H

#include "suite/arguments.h"

#define INT32S(...) ((Word)(int32_t[]){__VA_ARGS__})
#define INT64S(...) ((Word)(int64_t[]){__VA_ARGS__})

/* A vector's extent, element stride, block size and block stride. */
#define LAYOUT_ARGUMENTS                                                                                     \
  ARGUMENT(1, "numModes", 65, -1), ARGUMENT(INT64S(4), "extent", 0, INT64S(-1), INT64S(INT64_MIN)),          \
      ARGUMENT(INT64S(1), "2^62", INT64S(INT64_MAX), INT64S(INT64_MIN)),                                     \
      ARGUMENT(INT64S(2), "blockSize", INT64S(-1), INT64S(INT64_MIN)),                                       \
      ARGUMENT(INT64S(2), "2^62", INT64S(INT64_MAX), INT64S(INT64_MIN))

void each_argument_of_mg_is_checked(void **state);
void each_argument_of_mp_is_checked(void **state);

#endif
