/* singe: it wants the `.so` links and a version in the header, and passes on every value of every enum. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#include "bindings/binding.h"

static int load_by_link(void **) {
  load("libcutensor.so");
  return 0;
}

static long header_number(const char *macro) {
  char path[4096], line[256];
  snprintf(path, sizeof path, "%s/cutensor.h", include_folder);
  FILE *header = fopen(path, "r");
  long number = -1;
  while (header && fgets(line, sizeof line, header))
    if (strncmp(line, macro, strlen(macro)) == 0) number = strtol(line + strlen(macro), nullptr, 10);
  if (header) fclose(header);
  return number;
}

static void the_header_and_the_library_agree_on_the_version(void **) {
  assert_int_equal(STATUS_OF(cutensorGetVersion, ), 10000 * header_number("#define CUTENSOR_MAJOR") +
                                                        100 * header_number("#define CUTENSOR_MINOR") +
                                                        header_number("#define CUTENSOR_PATCH"));
  assert_int_not_equal(STATUS_OF(cutensorGetCudartVersion, ), 0);
}

static void the_multi_gpu_library_has_its_link(void **) {
  void *mg = dlopen("libcutensorMg.so", RTLD_NOW | RTLD_LOCAL);
  assert_non_null(mg);
  assert_non_null(dlsym(mg, "cutensorMgContractionFindSetAttribute"));
  assert_ptr_equal(dlsym(mg, "cutensorCreate"), symbol("cutensorCreate"));
  assert_int_equal(dlclose(mg), 0);
}

static cutensorOperationDescriptor_t product_of_scalars(int op) {
  return product(matrix(1, 1, nullptr, R_64F, 8), op, matrix(1, 1, nullptr, R_64F, 8),
                 matrix(1, 1, nullptr, R_64F, 8), COMPUTE("64F"));
}

static void every_algorithm_plans_with_and_without_jit(void **) {
  const double a[] = {3}, one = 1, zero = 0, wanted[] = {9};
  const int algos[] = {-6, -4, -3, -2, -1};
  for (int i = 0; i < 10; i++) {
    void *d = upload(nullptr, sizeof wanted);
    contract(plan(product_of_scalars(IDENTITY), algos[i / 2], i % 2), &one, UPLOAD(a), UPLOAD(a), &zero, d);
    assert_holds(d, wanted);
  }
}

static void every_unary_operator_has_its_number(void **) {
  const double x = 0.5, one = 1, zero = 0, sigmoid = 1 / (1 + exp(-x)), soft_plus = log1p(exp(x));
  const struct {
    int number;
    double argument, value;
  } operators[] = {{1, x, x},
                   {2, x, sqrt(x)},
                   {8, -x, 0},
                   {9, x, x},
                   {10, x, 2},
                   {11, x, sigmoid},
                   {12, x, tanh(x)},
                   {22, x, exp(x)},
                   {23, x, log(x)},
                   {24, -x, x},
                   {25, x, -x},
                   {26, x, sin(x)},
                   {27, x, cos(x)},
                   {28, x, tan(x)},
                   {29, x, sinh(x)},
                   {30, x, cosh(x)},
                   {31, x, asin(x)},
                   {32, x, acos(x)},
                   {33, x, atan(x)},
                   {34, x, asinh(x)},
                   {35, 2, acosh(2)},
                   {36, x, atanh(x)},
                   {37, x, 1},
                   {38, -x, -1},
                   {39, x, x * tanh(soft_plus)},
                   {40, x, x * sigmoid},
                   {41, x, soft_plus},
                   {42, x, x / (1 + x)}};
  void *b = upload(&one, sizeof one), *d = upload(nullptr, sizeof one);
  for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
    contract(plan(product_of_scalars(operators[i].number), ALGO_DEFAULT, JIT_NONE), &one,
             upload(&operators[i].argument, sizeof x), b, &zero, d);
    double got = NAN;
    CALL(ricciCopy, handle, &got, d, sizeof got);
    if (!(fabs(got - operators[i].value) < 1e-14)) fail_msg("operator %d gives %g", operators[i].number, got);
  }
}

static void every_preference_reads_back(void **) {
  const int32_t values[] = {1, 0, 7, -4, 1, 1, 80};
  cutensorPlanPreference_t preference = nullptr;
  CALL(cutensorCreatePlanPreference, handle, &preference, (int)ALGO_DEFAULT, (int)JIT_NONE);
  for (int attr = 0; attr < 7; attr++)
    CALL(cutensorPlanPreferenceSetAttribute, handle, preference, attr, &values[attr], 4);
  for (int attr = 0; attr < 7; attr++) {
    int32_t got = -9;
    CALL(cutensorPlanPreferenceGetAttribute, handle, preference, attr, &got, 4);
    assert_int_equal(got, values[attr]);
  }
  CALL(cutensorDestroyPlanPreference, preference);
}

int run_singe(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_header_and_the_library_agree_on_the_version),
                                     cmocka_unit_test(the_multi_gpu_library_has_its_link),
                                     cmocka_unit_test(every_algorithm_plans_with_and_without_jit),
                                     cmocka_unit_test(every_unary_operator_has_its_number),
                                     cmocka_unit_test(every_preference_reads_back)};
  return cmocka_run_group_tests(tests, load_by_link, unload);
}
