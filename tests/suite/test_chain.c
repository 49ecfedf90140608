/* The GPU's kernels for narrow products: three factors in one kernel, and the tall strategy. */
#include <math.h>
#include <stdlib.h>

#include "suite/networks.h"
#include "support/random.h"

enum { EXTENTS_BYTES = 96 };

static const int32_t in_order[] = {0, 1, 0, 1};

static void need_chains(void) {
  if (device.kind != RICCI_DEVICE_GPU || (device.architecture != 80 && device.architecture != 90))
    skip_because("it needs a GPU with fast doubles");
}

/* m and r are rows, p the depth, q the width, n the columns, and b and c the batch. */
typedef struct {
  const char *kernel, *modes[4];
  int most_rows, most_width, most_others;
  double elements; /* of the streamed factor and the output, for a small card */
} ChainFamily;

static const ChainFamily families[] = {
    {"fused: tiny",
     {"mp,pqb,qn->nmb", "pm,qpbc,nq->mnbc", "qpbc,pm,nq->nmcb", "mp,pbq,qn->nbm"},
     16,
     16,
     16,
     4e4},
    {"fused: sandwich",
     {"mp,pqb,qn->nmb", "pm,qpbc,nq->nmbc", "qpbc,pm,nq->nmcb", "mp,pbq,qn->nbm"},
     150,
     128,
     120,
     1e5},
    {"fused: tall",
     {"pmb,pq,qn->nmb", "qp,pbm,nq->nbm", "pmb,qp,nq->nbm", "mpb,pq,qn->nmb"},
     300,
     64,
     200,
     2e5},
};

/* Half of the extents allow vectors. */
static int draw_extent(Random *random, int most) {
  const int extent = random_int(random, most / 8 + 2, most);
  return random_chance(random, 0.5) ? extent : (extent + 7) / 8 * 8;
}

static void draw_extents(Random *random, const ChainFamily *family, const char *modes, char *extents) {
  const int m = draw_extent(random, family->most_rows), q = draw_extent(random, family->most_width);
  const int p = draw_extent(random, family->most_others), n = draw_extent(random, family->most_others);
  const double batches = family->elements / (p * q + m * n);
  snprintf(extents, EXTENTS_BYTES, "m=%d p=%d q=%d n=%d b=%d c=2 r=3", m, p, q, n,
           2 + (int)(strpbrk(modes, "cr") ? batches / 2 : batches));
}

/* A misaligned pointer, or a view with gaps and reversed modes. */
static void disturb(Random *random, Tensor *tensor) {
  if (random_chance(random, 0.15)) tensor->offset = random_int(random, 1, 3);
  if (random_chance(random, 0.85)) return;
  int64_t stride = random_int(random, 1, 2);
  for (int i = 0; i < tensor->rank; i++) {
    tensor->stride[i] = random_chance(random, 0.2) ? -stride : stride;
    stride *= tensor->extent[i] + random_int(random, 0, 8);
  }
}

static NetworkCase draw_chain(Random *random, const ChainFamily *family) {
  static const Type types[] = {F64, F32, F32, F16, BF16};
  const int choice = random_int(random, 0, family == families ? 1 : family == families + 1 ? 2 : 4);
  const char *modes = RANDOM_PICK(random, family->modes);
  char extents[EXTENTS_BYTES];
  draw_extents(random, family, modes, extents);
  NetworkCase network = network_of(types[choice], modes, extents);
  network.is_long_chain = true;
  network.is_trinary = random_chance(random, 0.5);
  network.seed = random_bits(random);
  network.alpha = random_chance(random, 0.05) ? 0 : random_int(random, 1, 2);
  network.beta = random_int(random, 0, 2);
  network.options.path = in_order;
  if (choice == 2) network.options.compute = CUTENSOR_COMPUTE_DESC_TF32;
  for (int i = 0; i < 5; i++) disturb(random, &network.tensor[i]);
  Tensor *addend = network_addend(&network);
  if (!network.is_trinary || random_chance(random, 0.5)) {
    *addend = *network_output(&network);
    addend->in_place = true;
  } else {
    addend->in_place = false;
  }
  return network;
}

static bool plan_says(cutensorPlan_t plan, const char *text) {
  char *description = plan_description(plan);
  const bool says = strstr(description, text) != nullptr;
  free(description);
  return says;
}

/* The planner has the last word, so chains are drawn until enough of them are fused. */
static void random_chains_match_two_plain_loops(void **) {
  need_chains();
  const long wanted = (long)fmin(options.count / 15.0 + 1, on_emulator() ? INFINITY : 20);
  for (const ChainFamily *family = families; family < families + COUNT_OF(families); family++) {
    Random random = {(uint64_t)options.seed << 32 | (uint64_t)options.first};
    for (long fused = 0, drawn = 0; fused < wanted; drawn++) {
      assert_true(drawn < 100 * wanted);
      const NetworkCase network = draw_chain(&random, family);
      cutensorPlan_t plan = plan_network(&network, nullptr, UINT64_MAX);
      if (plan_says(plan, family->kernel)) {
        fused++;
        assert_plan_right(&network, plan);
      }
      assert_success(cutensorDestroyPlan(plan));
    }
  }
}

static void a_fused_step_may_follow_others(void **) {
  need_chains();
  char extents[EXTENTS_BYTES];
  snprintf(extents, sizeof extents, "k=2 m=6 n=6 p=4 q=4 b=%d", (int)(1000 * heavy_scale()));
  NetworkCase network = network_of(F64, "mk,kp,pqb,qn->nmb", extents);
  network.options.path = (const int32_t[]){0, 1, 0, 2, 0, 1};
  assert_network_right(&network, UINT64_MAX, "fused: ");
}

/* It varies with no loop, but is a factor all the same. */
static void a_scalar_last_factor_counts(void **) {
  NetworkCase network = network_of(F64, "pm,pq,->mq", "m=1000 p=64 q=32");
  network.options.path = in_order;
  for (network.seed = 0; network.seed < 3; network.seed++) assert_network_right(&network, UINT64_MAX, "");
}

static float *upload_ones(int64_t count, float first) {
  float *values = allocate(count, sizeof(float)), *memory = nullptr;
  for (int64_t i = 0; i < count; i++) values[i] = i == 0 ? first : 1;
  assert_success(ricciAllocate(handle, (size_t)count * sizeof(float), (void **)&memory));
  assert_success(ricciCopy(handle, memory, values, (size_t)count * sizeof(float)));
  free(values);
  return memory;
}

static void assert_infinity_spreads(const ChainFamily *family, int side, int infinite_input) {
  char extents[EXTENTS_BYTES];
  const int rows = family->most_rows < 128 ? family->most_rows : 128, depth = 15;
  snprintf(extents, sizeof extents, "m=%d p=%d q=%d n=16 b=%d", rows - 1, depth, side, 12800 / rows);
  NetworkCase network = network_of(F32, family->modes[0], extents);
  network.options.path = in_order;
  cutensorPlan_t plan = plan_network(&network, nullptr, UINT64_MAX);
  assert_plan_says(plan, family->kernel);
  const uint64_t bytes = plan_workspace(handle, plan);
  float *memory[5] = {[3] = upload_ones((int64_t)bytes / 4 + 1, 1)};
  for (int i = 0; i < 5; i++)
    if (i != 3)
      memory[i] = upload_ones(tensor_elements(&network.tensor[i]), i == infinite_input ? INFINITY : 1);
  assert_success(ricciContractNetwork(handle, plan, &(float){1}, (const void *const *)memory, &(float){},
                                      memory[4], memory[3], bytes, nullptr));
  const int64_t count = tensor_elements(&network.tensor[4]);
  float *output = allocate(count, sizeof(float));
  assert_success(ricciCopy(handle, output, memory[4], (size_t)count * sizeof(float)));
  assert_true(output[0] == INFINITY);
  for (int64_t i = 0; i < count; i++)
    assert_true(output[i] == INFINITY || output[i] == (float)(side * depth));
  free(output);
  for (int i = 0; i < 5; i++) assert_success(ricciFree(handle, memory[i]));
  assert_success(cutensorDestroyPlan(plan));
}

/* The zeros that pad a tile must not meet it. */
static void an_infinity_does_not_become_nan(void **) {
  need_chains();
  for (const ChainFamily *family = families; family < families + COUNT_OF(families); family++)
    for (int input = 0; input < 3; input++) assert_infinity_spreads(family, family->most_width - 3, input);
}

static Case draw_tall_product(Random *random) {
  static const char *const modes[] = {"pm,pq->mq", "pmr,qp->qrm", "mpr,pq->mqr", "qp,mrp->qmr",
                                      "rpm,pq->qmr"};
  static const Type types[] = {F64, F32, F32, F32, F16, BF16};
  const int choice = random_int(random, 0, COUNT_OF(types) - 1);
  char extents[EXTENTS_BYTES];
  snprintf(extents, sizeof extents, "m=%d r=%d p=%d q=%d", draw_extent(random, (int)(600 * heavy_scale())),
           random_int(random, 1, 3), draw_extent(random, 300), draw_extent(random, 64));
  Case problem = case_of(CONTRACTION, types[choice], RANDOM_PICK(random, modes), extents);
  problem.seed = random_bits(random);
  problem.data =
      RANDOM_PICK(random, ((const Data[]){DATA_ORDINARY, DATA_POSITIVE, DATA_WIDE, DATA_NOT_FINITE}));
  problem.few_rows = true;
  problem.compute = choice == 1 ? COMPUTE_TF32 : COMPUTE_NULL;
  problem.scalar[A].re = random_chance(random, 0.1) ? 0 : 1.5;
  problem.scalar[C].re = random_int(random, 0, 1);
  for (TensorIndex i = A; i <= D; i++) disturb(random, &problem.tensor[i]);
  return problem;
}

static void tall_products_match_the_reference(void **) {
  need_chains();
  Random random = {(uint64_t)options.seed << 32 | (uint64_t)options.first};
  const long wanted = (long)fmin(options.count / 10.0 + 1, on_emulator() ? INFINITY : 30);
  for (long run = 0, drawn = 0; run < wanted; drawn++) {
    assert_true(drawn < 100 * wanted);
    const Case problem = draw_tall_product(&random);
    const Candidates sample = call_sample_candidates(handle, &problem, 1);
    for (int i = 0; i < sample.count; i++) {
      if (strcmp(sample.candidate[i].strategy, "tall") != 0) continue;
      Trial trial;
      assert_success(trial_begin(&trial, handle, &problem));
      assert_right(&trial, trial_run(&trial, sample.candidate[i].rank));
      trial_end(&trial);
      run++;
    }
  }
}

int run_chain(void) {
  const struct CMUnitTest chain[] = {
      cmocka_unit_test(random_chains_match_two_plain_loops),
      cmocka_unit_test(a_fused_step_may_follow_others),
      cmocka_unit_test(a_scalar_last_factor_counts),
      cmocka_unit_test(an_infinity_does_not_become_nan),
      cmocka_unit_test(tall_products_match_the_reference),
  };
  return cmocka_run_group_tests(chain, nullptr, nullptr);
}
