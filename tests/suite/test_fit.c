/* Every candidate for big problems must launch on the card: its kernel exists there, and its shared memory,
 * threads and blocks are in range. In its dry mode the emulator checks that, and touches no tensor. */
#include <stdlib.h>

#include "suite/suite.h"

static bool launches_fit(const Case *problem, long number) {
  static alignas(256) char places[TENSOR_COUNT + 1][512];
  Pointers pointers = {.workspace = places[TENSOR_COUNT], .workspace_bytes = UINT64_MAX};
  for (TensorIndex i = A; i <= D; i++)
    pointers.tensor[i] = places[i] + problem->tensor[i].offset * type_facts[problem->tensor[i].type].bytes;
  for (int rank = 0, count = call_sample_candidates(handle, problem, MAX_CANDIDATES).count; rank < count;
       rank++) {
    cutensorPlan_t plan = nullptr;
    cutensorStatus_t status = call_plan(handle, problem, rank, &plan);
    if (!status) status = call_execute(handle, problem, plan, &pointers);
    cutensorDestroyPlan(plan);
    if (!status) continue;
    printf("\nFAILED candidate %d of problem %ld: ", rank, number);
    case_print(stdout, problem);
    printf("%s: %s\n", cutensorGetErrorString(status), ricciGetLastError());
    return false;
  }
  return true;
}

static void every_candidate_fits_the_card(void **) {
  static const double scales[] = {1, 100, 3000, 100000};
  const char *mode = getenv("RICCI_EMULATOR_MODE");
  if (!on_emulator() || !mode || strcmp(mode, "dry") != 0) skip_because("it needs the emulator's dry mode");
  long failed = 0;
  for (long i = options.first; i < options.first + options.count && failed < options.max_failures; i++) {
    Wishes wishes = options.wishes;
    wishes.scale = scales[i % COUNT_OF(scales)];
    Case problem = generate_case((uint64_t)options.seed << 32 ^ (uint64_t)i, &wishes);
    failed += !launches_fit(&problem, i);
  }
  assert_int_equal(failed, 0);
}

/* So what fits the emulated card fits the imagined one too. */
static void the_model_matches_the_card(void **) {
  if (device.kind != RICCI_DEVICE_GPU || device.architecture > 90)
    skip_because("it needs a GPU that has a model");
  char name[16];
  snprintf(name, sizeof name, "sm_%d", device.architecture);
  cutensorHandle_t model = nullptr;
  ricciDeviceInfo_t info;
  assert_success(ricciCreateForModel(&model, name));
  assert_success(ricciGetDeviceInfo(model, &info));
  assert_int_equal(info.sharedBytesPerBlock, device.sharedBytesPerBlock);
  cutensorDestroy(model);
}

int run_fit(void) {
  const struct CMUnitTest fit[] = {cmocka_unit_test(every_candidate_fits_the_card),
                                   cmocka_unit_test(the_model_matches_the_card)};
  return cmocka_run_group_tests(fit, nullptr, nullptr);
}
