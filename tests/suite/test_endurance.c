/* A process that describes, plans, runs and destroys for a long time. */
#include <malloc.h>

#include "suite/driver.h"
#include "suite/suite.h"

typedef struct {
  size_t host, device;
} Usage;

/* The device's figure counts every process's memory. */
static Usage memory_in_use(const Job *job) {
  char byte = 0;
  size_t free_bytes = 0, all_bytes = 0;
  assert_success(ricciCopy(handle, &byte, job->workspace.device, 1));
  if (device.kind == RICCI_DEVICE_GPU) {
    push_primary_context(device.ordinal);
    DRIVER(cuMemGetInfo_v2, &free_bytes, &all_bytes, 0);
    pop_context();
  }
  const struct mallinfo2 heap = mallinfo2();
  return (Usage){heap.uordblks + heap.hblkhd, all_bytes - free_bytes};
}

static void plan_and_run(Job *job) {
  assert_success(job_plan(job));
  assert_success(job_run(job, nullptr));
}

/* Most rounds are of a small product, whose shape changes now and then so that the plan cache evicts. At each
 * change, one of the other operations has a round too. */
static void a_million_plans_take_no_more_memory(void **) {
  enum { ROUNDS = 1000000, ROUNDS_A_SHAPE = 100, SHAPES = 100, SLACK_BYTES = 1 << 16 };
  if (SANITIZED || on_emulator()) skip_because("it would take too long");
  static Job product, others[RECIPE_COUNT];
  const Recipe small = {"small", DENSE, CONTRACTION, F32, "ik,kj->ij", .extents = "i=4 j=4 k=101"};
  assert_success(job_begin(&product, handle, &small, 0));
  for (int i = 0; i < RECIPE_COUNT; i++) assert_success(job_begin(&others[i], handle, &recipes[i], 0));
  Tensor *tensor = product.trial.problem.tensor;
  Usage settled = {};
  for (int round = 0; round < ROUNDS; round++) {
    if (round == ROUNDS / 10) settled = memory_in_use(&product);
    if (round % ROUNDS_A_SHAPE == 0) plan_and_run(&others[round / ROUNDS_A_SHAPE % RECIPE_COUNT]);
    tensor[A].extent[1] = tensor[B].extent[0] = 2 + round / ROUNDS_A_SHAPE % SHAPES;
    plan_and_run(&product);
  }
  const Usage last = memory_in_use(&product);
  print_message("Bytes in use: %zu then %zu on the host, %zu then %zu on the GPU\n", settled.host, last.host,
                settled.device, last.device);
  assert_in_range(last.host, 0, settled.host + SLACK_BYTES);
  assert_in_range(last.device, 0, settled.device);
  verify_and_end_jobs(&product, 1);
  for (int i = 0; i < RECIPE_COUNT; i++) verify_and_end_jobs(&others[i], 1);
}

int run_endurance(void) {
  const struct CMUnitTest endurance[] = {cmocka_unit_test(a_million_plans_take_no_more_memory)};
  return cmocka_run_group_tests(endurance, nullptr, nullptr);
}
