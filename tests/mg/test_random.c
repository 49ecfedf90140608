/* The suite's random contractions and permutations, with each tensor spread in its own way. */
#include <stdlib.h>

#include "mg/shards.h"

static struct {
  long count, first;
  double scale;
} campaign;

static bool has_repeated_label(const Tensor *tensor) {
  for (int i = 0; i < tensor->rank; i++)
    for (int j = 0; j < i; j++)
      if (tensor->label[i] == tensor->label[j]) return true;
  return false;
}

/* Takes out what cuTENSORMg cannot say. */
static Case draw_case(Random *random) {
  Wishes wishes = {random_chance(random, 0.7) ? CONTRACTION : PERMUTATION, ANY, campaign.scale, STYLE_USUAL};
  Case problem;
  do problem = generate_case(random_bits(random), &wishes);
  while (problem.padded || (problem.kind == PERMUTATION &&
                            (has_repeated_label(&problem.tensor[A]) || problem.tensor[A].in_place)));
  for (TensorIndex i = A; i <= D; i++) problem.tensor[i].unary = CUTENSOR_OP_IDENTITY;
  problem.compute = problem.kind == CONTRACTION && random_chance(random, 0.1) ? COMPUTE_64F : COMPUTE_NULL;
  if (problem.kind == PERMUTATION) problem.scalar[A] = value_of(case_scalar_type(&problem), 1);
  return problem;
}

typedef struct {
  const Machine *machine;
  const Case *problem;
  Shards shards[TENSOR_COUNT];
  const Shards *used[TENSOR_COUNT];
  cutensorMgCopyDescriptor_t copy;
  cutensorMgContractionDescriptor_t contraction;
  cutensorMgCopyPlan_t copy_plan;
  cutensorMgContractionPlan_t contraction_plan;
  int64_t bytes[MOST_DEVICES + 1]; /* the host's last */
} Call;

static void describe(Call *call, Random *random) {
  cutensorMgHandle_t mg = call->machine->handle;
  const Shards **used = call->used;
  const Tensor *tensor = call->problem->tensor;
  int64_t *host_bytes = &call->bytes[call->machine->count];
  if (call->problem->kind == PERMUTATION) {
    assert_success(cutensorMgCreateCopyDescriptor(mg, &call->copy, used[D]->desc, tensor[D].label,
                                                  used[A]->desc, tensor[A].label));
    assert_success(cutensorMgCopyGetWorkspace(mg, call->copy, call->bytes, host_bytes));
    return;
  }
  assert_success(cutensorMgCreateContractionDescriptor(
      mg, &call->contraction, used[A]->desc, tensor[A].label, used[B]->desc, tensor[B].label, used[C]->desc,
      tensor[C].label, used[D]->desc, tensor[D].label,
      call->problem->compute == COMPUTE_64F ? CUTENSOR_COMPUTE_64F : CUTENSOR_COMPUTE_32F));
  assert_success(cutensorMgContractionGetWorkspace(mg, call->contraction, nullptr, random_int(random, 1, 3),
                                                   call->bytes, host_bytes));
}

static cutensorStatus_t plan_within(Call *call, const int64_t bytes[]) {
  const Machine *machine = call->machine;
  if (call->copy)
    return cutensorMgCreateCopyPlan(machine->handle, &call->copy_plan, call->copy, bytes,
                                    bytes[machine->count]);
  return cutensorMgCreateContractionPlan(machine->handle, &call->contraction_plan, call->contraction, nullptr,
                                         bytes, bytes[machine->count]);
}

/* Half the plans get a fraction of the advised workspace, and so work in tiles. */
static void plan(Call *call, Random *random) {
  enum { ALWAYS_ENOUGH = 4096 };
  int64_t most = ALWAYS_ENOUGH;
  for (int i = 0; i <= call->machine->count; i++) most = call->bytes[i] > most ? call->bytes[i] : most;
  most = ALWAYS_ENOUGH + most / random_int(random, 2, 12);
  if (random_chance(random, 0.5))
    for (int i = 0; i <= call->machine->count; i++) call->bytes[i] = most;
  assert_success(plan_within(call, call->bytes));
  assert_success(cutensorMgDestroyCopyDescriptor(call->copy));
  assert_success(cutensorMgDestroyContractionDescriptor(call->contraction));
}

/* The output is collected before anything else waits for the devices. */
static void execute(Call *call, char *output) {
  const Machine *machine = call->machine;
  Memory memory[MOST_DEVICES + 1];
  void *workspace[MOST_DEVICES + 1] = {nullptr}, **shards[TENSOR_COUNT];
  for (int i = 0; i <= machine->count; i++) {
    memory[i] = memory_allocate(i < machine->count ? machine->ordinal[i] : CUTENSOR_MG_DEVICE_HOST_PINNED,
                                (size_t)call->bytes[i]);
    workspace[i] = memory[i].pointer;
  }
  alignas(MAX_ELEMENT_BYTES) char scalar[D][MAX_ELEMENT_BYTES];
  for (TensorIndex i = A; i <= D; i++) {
    shards[i] = i == D || case_reads(call->problem, i) ? (void **)call->used[i]->pointer : nullptr;
    if (i != D) value_store(case_scalar_type(call->problem), scalar[i], call->problem->scalar[i]);
  }
  cudaStream_t *streams = (cudaStream_t *)machine->stream;
  assert_success(call->copy_plan
                     ? cutensorMgCopy(machine->handle, call->copy_plan, shards[D], (const void **)shards[A],
                                      workspace, workspace[machine->count], streams)
                     : cutensorMgContraction(machine->handle, call->contraction_plan, scalar[A],
                                             (const void **)shards[A], (const void **)shards[B], scalar[C],
                                             (const void **)shards[C], shards[D], workspace,
                                             workspace[machine->count], streams));
  assert_success(cutensorMgDestroyCopyPlan(call->copy_plan));
  assert_success(cutensorMgDestroyContractionPlan(call->contraction_plan));
  shards_collect(&call->shards[D], output);
  for (int i = 0; i <= machine->count; i++) memory_free(&memory[i]);
}

static void run_case(const Machine *machine, long number) {
  Random random = {(uint64_t)number};
  Case problem = draw_case(&random);
  Trial trial;
  Pointers whole;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_success(trial_upload(&trial, &whole));
  Call *call = allocate(1, sizeof *call);
  call->machine = machine;
  call->problem = &problem;
  for (TensorIndex i = A; i <= D; i++) {
    call->used[i] = &call->shards[problem.tensor[i].in_place ? D : i];
    if (!case_has(&problem, i) || problem.tensor[i].in_place) continue;
    shards_create(&call->shards[i], machine, &problem.tensor[i], i != D || problem.kind == PERMUTATION,
                  &random);
    shards_fill(&call->shards[i], whole.tensor[i]);
  }
  describe(call, &random);
  plan(call, &random);
  execute(call, whole.tensor[D]);
  assert_right(&trial, trial_verify(&trial));
  for (TensorIndex i = A; i <= D; i++) {
    if (!call->shards[i].desc) continue;
    assert_right(&trial, shards_hold(&call->shards[i], whole.tensor[i]));
    shards_destroy(&call->shards[i]);
  }
  free(call);
  trial_end(&trial);
}

static void random_problems_match_the_reference(void **) {
  Machine machines[MOST_DEVICES];
  for (int i = 0; i < MOST_DEVICES; i++) machines[i] = machine_open(i + 1);
  for (long end = campaign.first + campaign.count; campaign.first < end; campaign.first++)
    run_case(&machines[campaign.first % MOST_DEVICES], campaign.first);
  for (int i = 0; i < MOST_DEVICES; i++) machine_close(&machines[i]);
}

int run_mg_random(long count, double scale, long first) {
  campaign.count = count;
  campaign.scale = scale;
  campaign.first = first;
  const struct CMUnitTest tests[] = {cmocka_unit_test(random_problems_match_the_reference)};
  int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
  if (failed) printf("Rerun with: test_mg 1 %g %ld\n", scale, campaign.first);
  return failed;
}
