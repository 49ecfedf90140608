/* Trinary contractions and networks against a plain loop, whole and in slices. */
#include <math.h>
#include <stdlib.h>

#include "suite/networks.h"
#include "support/random.h"

enum { MOST_LABELS = 14 };

static void shuffle(Random *random, int32_t *values, int count) {
  for (int i = count - 1; i > 0; i--) {
    int32_t *other = &values[random_int(random, 0, i)], kept = *other;
    *other = values[i];
    values[i] = kept;
  }
}

static void add_mode(Tensor *tensor, int label, int64_t extent) {
  tensor->label[tensor->rank] = label * 1000003 - 2000006;
  tensor->extent[tensor->rank++] = extent;
}

static void lay_out(Random *random, Tensor *tensor, bool may_broadcast) {
  int32_t axes[MAX_RANK];
  for (int i = 0; i < tensor->rank; i++) axes[i] = i;
  shuffle(random, axes, tensor->rank);
  const bool is_view = random_chance(random, 0.3);
  int64_t stride = 1;
  for (int i = 0; i < tensor->rank; i++) {
    tensor->stride[axes[i]] = is_view && random_chance(random, 0.3) ? -stride : stride;
    if (is_view && may_broadcast && random_chance(random, 0.1)) tensor->stride[axes[i]] = 0;
    stride *= tensor->extent[axes[i]] + is_view;
    stride += stride == 0;
  }
  tensor->offset = is_view ? random_int(random, 0, 3) : 0;
}

static Type input_type(Random *random, Type output) {
  if (is_integer(output)) return (Type)random_int(random, I8, U64);
  return (Type)random_int(random, F16, is_complex(output) ? C64 : F64);
}

/* Labels join one, two or many inputs, and the output or not. */
static void add_labels(Random *random, NetworkCase *network) {
  const int count = network->input_count,
            labels = random_int(random, 1, (int)fmin(2 * count + 1, MOST_LABELS));
  const double usual_extent = fmin(pow(1e5 * options.wishes.scale, 1.0 / labels), 60);
  for (int label = 0; label < labels; label++) {
    int64_t extent = lround(usual_extent * random_real(random, 0.5, 1.4));
    if (random_chance(random, 0.02)) extent = random_int(random, 0, 1);
    const int holders = random_chance(random, 0.6) ? 2 : random_int(random, 0, 4);
    for (int i = 0; i < holders; i++) {
      Tensor *input = &network->tensor[random_int(random, 0, count - 1)];
      if ((double)tensor_elements(input) * (double)extent < 1e5 && input->rank < 8)
        add_mode(input, label, random_chance(random, 0.03) ? 1 : extent);
    }
    if (random_chance(random, holders < 2 ? 0.8 : 0.25)) add_mode(network_output(network), label, extent);
  }
}

static NetworkCase draw_network(Random *random, int32_t *path) {
  NetworkCase network = {.is_trinary = random_chance(random, 0.4), .seed = random_bits(random)};
  network.input_count =
      network.is_trinary ? 3 : random_int(random, 1, random_chance(random, 0.7) ? 6 : MOST_FACTORS);
  network.alpha = random_chance(random, 0.05) ? 0 : random_int(random, 1, 2);
  network.beta = random_int(random, 0, 2);
  add_labels(random, &network);
  Tensor *output = network_output(&network), *addend = network_addend(&network);
  output->type =
      options.wishes.type == ANY ? (Type)random_int(random, 0, TYPE_COUNT - 1) : (Type)options.wishes.type;
  output->unary = CUTENSOR_OP_IDENTITY;
  lay_out(random, output, false);
  *addend = *output;
  addend->in_place = !network.is_trinary || random_chance(random, 0.5);
  const bool mixed = random_chance(random, 0.2);
  for (Tensor *input = network.tensor; input < addend + !addend->in_place; input++) {
    static const cutensorOperator_t unaries[] = {CUTENSOR_OP_IDENTITY, CUTENSOR_OP_CONJ, CUTENSOR_OP_NEG};
    input->type = mixed ? input_type(random, output->type) : output->type;
    input->unary =
        unaries[random_int(random, 0, is_integer(input->type) || random_chance(random, 0.8) ? 1 : 2)];
    lay_out(random, input, true);
  }
  network.options.goal = (ricciOrderGoal_t)random_int(random, 0, 1);
  network.options.trials = (uint32_t)random_int(random, 0, 5);
  for (int step = 0, left = network.input_count; left > 1; step++, left--) {
    path[2 * step] = random_int(random, 0, left - 1);
    path[2 * step + 1] = (path[2 * step] + random_int(random, 1, left - 1)) % left;
  }
  if (random_chance(random, 0.3)) network.options.path = path;
  return network;
}

static void random_networks_match_a_plain_loop(void **) {
  int sliced = 0;
  for (long number = options.first; number < options.first + options.count / 2; number++) {
    Random random = {(uint64_t)options.seed << 32 | (uint64_t)number};
    int32_t path[2 * MOST_FACTORS];
    const NetworkCase network = draw_network(&random, path);
    if (options.verbose) printf("%ld: ", number), network_print(&network);
    const uint64_t whole = assert_network_right(&network, UINT64_MAX, "");
    const uint64_t limit = whole / (uint64_t)random_int(&random, 2, 12);
    const uint64_t least = 256 * ((uint64_t)network.input_count + 3);
    if (whole <= least) continue;
    assert_network_right(&network, limit > least ? limit : least, "");
    sliced++;
  }
  assert_true(sliced >= options.count / 100);
}

static void three_factors_take_the_cheapest_order(void **) {
  const char *const extents[] = {"i=2 j=90 k=90 l=90", "i=90 j=90 k=90 l=2"};
  for (int i = 0; i < 2; i++) {
    NetworkCase network = network_of(C64, "ij,jk,kl->il", extents[i]);
    network.is_trinary = true;
    assert_network_right(&network, UINT64_MAX, i ? "= in1(jk) * in2(kl)" : "= in0(ij) * in1(jk)");
    cutensorOperationDescriptor_t desc = nullptr;
    float flops = 0, bytes = 0;
    assert_success(network_describe(handle, &network, &desc));
    assert_success(cutensorOperationDescriptorGetAttribute(handle, desc, CUTENSOR_OPERATION_DESCRIPTOR_FLOPS,
                                                           &flops, sizeof flops));
    assert_success(cutensorOperationDescriptorGetAttribute(
        handle, desc, CUTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES, &bytes, sizeof bytes));
    assert_true(flops == 8 * 2 * (2 * 90 * 90));
    assert_true(bytes == 16 * (2 * 90 * 90 + 3 * 2 * 90));
    assert_success(cutensorDestroyOperationDescriptor(desc));
  }
}

static void slices_may_be_ragged_and_summed(void **) {
  static const int32_t path[] = {0, 1, 0, 1};
  for (Type type = 0; type < TYPE_COUNT; type++) {
    NetworkCase network = network_of(type, "ai,ib,ab->", "a=67 b=53 i=3");
    network.options.path = path;
    network.beta = 2;
    assert_network_right(&network, 2048, "slices: ");
  }
}

/* In bf16, 256 + 1 is 256. */
static void slices_are_summed_in_float(void **) {
  enum { SIDE = 256, BF16_ONE = 0x3F80 };
  NetworkCase network = network_of(BF16, "a,b,ab->", "a=256 b=256");
  for (int i = 0; i < 3; i++) network.tensor[i].stride[0] = network.tensor[i].stride[1] = 0;
  network.options.path = (const int32_t[]){0, 1, 0, 1};
  cutensorPlan_t plan = plan_network(&network, nullptr, 768);
  uint16_t values[] = {BF16_ONE, 0}, *memory = nullptr;
  assert_success(ricciAllocate(handle, 1024, (void **)&memory));
  assert_success(ricciCopy(handle, memory, values, sizeof values));
  const void *inputs[] = {memory, memory, memory};
  assert_success(ricciContractNetwork(handle, plan, &(float){1}, inputs, &(float){}, memory + 1, memory + 2,
                                      768, nullptr));
  assert_success(ricciCopy(handle, values, memory, sizeof values));
  assert_true(value_is(BF16, value_load(BF16, &values[1]), SIDE * SIDE));
  assert_success(ricciFree(handle, memory));
  assert_success(cutensorDestroyPlan(plan));
}

/* Each is large enough for its layout to be searched. */
static void large_intermediates_in_any_layout(void **) {
  NetworkCase network = network_of(F64, "aib,ic,bcj->aj", "a=37 b=31 c=19 i=3 j=3");
  network.options.path = (const int32_t[]){0, 1, 0, 1};
  const uint64_t whole = assert_network_right(&network, UINT64_MAX, "");
  for (uint64_t limit = whole - 1; limit > 37 * 31 * 19 * 8 - 4000; limit -= limit / 50)
    assert_network_right(&network, limit, "");
}

static uint64_t estimate(const NetworkCase *network, cutensorWorksizePreference_t preference) {
  cutensorOperationDescriptor_t desc = nullptr;
  uint64_t bytes = 0;
  assert_success(network_describe(handle, network, &desc));
  assert_success(cutensorEstimateWorkspaceSize(handle, desc, nullptr, preference, &bytes));
  assert_success(cutensorDestroyOperationDescriptor(desc));
  return bytes;
}

static void an_estimate_is_enough_and_the_least_is_small(void **) {
  NetworkCase network = network_of(F64, "pi,pqrs,qj->ijrs", "p=114 q=114 r=114 s=114 i=93 j=93");
  network.is_trinary = true;
  const uint64_t least = estimate(&network, CUTENSOR_WORKSPACE_MIN);
  const uint64_t usual = estimate(&network, CUTENSOR_WORKSPACE_DEFAULT);
  assert_in_range(least, 1, 16 << 20);
  assert_in_range(usual, least, estimate(&network, CUTENSOR_WORKSPACE_MAX));
  cutensorPlanPreference_t uncached =
      preference_with(CUTENSOR_PLAN_PREFERENCE_CACHE_MODE, CUTENSOR_CACHE_MODE_NONE);
  assert_success(cutensorDestroyPlan(plan_network(&network, uncached, least)));
  assert_success(cutensorDestroyPlan(plan_network(&network, uncached, usual)));
  assert_success(cutensorDestroyPlanPreference(uncached));
}

static void a_chain_reuses_its_memory(void **) {
  NetworkCase network =
      network_of(F32, "ab,bc,cd,de,ef,fg,gh,hi->ai", "a=32 b=32 c=32 d=32 e=32 f=32 g=32 h=32 i=32");
  network.options.path = (const int32_t[]){0, 1, 0, 6, 0, 5, 0, 4, 0, 3, 0, 2, 0, 1};
  cutensorPlan_t plan = plan_network(&network, nullptr, UINT64_MAX);
  assert_plan_says(plan, " 8192 bytes of intermediates");
  assert_success(cutensorDestroyPlan(plan));
}

static void preferences_reach_every_step(void **) {
  const NetworkCase network = network_of(F32, "ij,jk,kl->il", "i=20 j=21 k=22 l=23");
  cutensorPlanPreference_t preferences[] = {
      preference_with(CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK, 1),
      preference_with(CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE, CUTENSOR_AUTOTUNE_MODE_INCREMENTAL),
      preference_with(CUTENSOR_PLAN_PREFERENCE_ALGO, CUTENSOR_ALGO_DEFAULT_PATIENT)};
  for (int i = 0; i < COUNT_OF(preferences) - on_emulator(); i++)
    for (int round = 0; round < 5; round++) {
      cutensorPlan_t plan = plan_network(&network, preferences[i], UINT64_MAX);
      assert_true(network_runs_right(handle, &network, plan));
      assert_success(cutensorDestroyPlan(plan));
    }
  for (int i = 0; i < COUNT_OF(preferences); i++)
    assert_success(cutensorDestroyPlanPreference(preferences[i]));
}

int run_networks(void) {
  const struct CMUnitTest networks[] = {
      cmocka_unit_test(random_networks_match_a_plain_loop),
      cmocka_unit_test(three_factors_take_the_cheapest_order),
      cmocka_unit_test(slices_may_be_ragged_and_summed),
      cmocka_unit_test(slices_are_summed_in_float),
      cmocka_unit_test(large_intermediates_in_any_layout),
      cmocka_unit_test(an_estimate_is_enough_and_the_least_is_small),
      cmocka_unit_test(a_chain_reuses_its_memory),
      cmocka_unit_test(preferences_reach_every_step),
  };
  return cmocka_run_group_tests(networks, nullptr, nullptr);
}
