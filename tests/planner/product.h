/* A matrix product on the fake device, through the public interface. */
#ifndef RICCI_TESTS_PRODUCT_H
#define RICCI_TESTS_PRODUCT_H

#include <ricci.h>

#include "fake.h"
#include "support/cmocka.h"

#define assert_ok(call) assert_int_equal(call, CUTENSOR_STATUS_SUCCESS)

typedef struct {
  cutensorHandle_t handle;
  cutensorPlanPreference_t preference;
  cutensorOperationDescriptor_t operation;
  cutensorPlan_t plan; /* the latest */
} Product;

/* Each test gets a Product on GPU 0, of 4 by 4 matrices, and a fake that has counted nothing. */
int product_set_up(void **state);
int product_tear_down(void **state);
#define product_test(function) cmocka_unit_test_setup_teardown(function, product_set_up, product_tear_down)

/* Replaces the handle with a new one, or the operation with one of another size. */
void product_move(Product *product, const char *device);
void product_resize(Product *product, int64_t extent);

void product_prefer(Product *product, cutensorPlanPreferenceAttribute_t attribute, int32_t value);
uint64_t product_estimate(const Product *product, cutensorWorksizePreference_t preference);

/* Returns the workspace that the plan requires. */
uint64_t product_plan(Product *product, uint64_t limit);
cutensorStatus_t product_run(const Product *product);

/* Estimates, plans and runs once, as clients do. Returns the variant that ran. */
int product_variant(Product *product);

int run_selection_tests(void);
int run_tuning_tests(void);
int run_cache_file_tests(void);

#endif
