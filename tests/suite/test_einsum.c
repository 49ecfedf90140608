/* Expressions, orders, and what networks refuse. */
#include <math.h>
#include <stdlib.h>

#include "suite/networks.h"
#include "support/random.h"

#define EXTENTS "a=2 b=3 c=4 i=5 j=6 k=7 B=2 u=1"

static NetworkCase einsum_of(const char *expression, const char *meaning) {
  NetworkCase network = network_of(F64, meaning, EXTENTS);
  network.expression = expression;
  return network;
}

static cutensorStatus_t describe_only(const NetworkCase *network) {
  cutensorOperationDescriptor_t desc = nullptr;
  cutensorStatus_t status = network_describe(handle, network, &desc);
  cutensorDestroyOperationDescriptor(desc);
  return status;
}

static void expressions_mean_what_they_do_in_numpy(void **) {
  static const char *const cases[][2] = {
      {"ij,jk", "ij,jk->ik"},
      {" k j ,\tj i -> i k\r\n", "kj,ji->ik"},
      {"kBa", "kBa->Bak"},
      {"ii", "ii->"},
      {"iji->ji", "iji->ji"},
      {"...ij,...jk", "abij,bjk->abik"},
      {"i...j,j...,...->...i", "iabj,jub,b->abi"},
      {"...,...", ",a->a"},
      {"i...->i", "i->i"},
      {"ij,ij->j", "uj,ij->j"},
      {"αβ,β中,中😀->😀α", "ij,jk,ka->ai"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const NetworkCase network = einsum_of(cases[i][0], cases[i][1]);
    assert_network_right(&network, UINT64_MAX, "");
  }
}

static void a_malformed_expression_gives_its_position_and_cause(void **) {
  static const char *const cases[][3] = {
      {"ij,j1->i", "ij,jk->i", "position 4 of the expression: '1' is not a letter"},
      {"αβ,β$", "ij,jk->ik", "position 4 of the expression: '$'"},
      {"i\u00a0j", "ij->ij", "position 1 of the expression: U+00A0"},
      {"i\xe4", "ij->ij", "not UTF-8"},
      {"i..j", "ij->ij", "position 1 of the expression: '.' is not part of an ellipsis"},
      {"...i...", "ij->ij", "position 4 of the expression: an operand has a second ellipsis"},
      {"ij-j", "ij->j", "position 2 of the expression: '-' is not part of an arrow"},
      {"ij, j->i", "ij,jk->i", "position 4 of the expression: input 1 has 2 modes, but 1 subscript"},
      {"ij->i", "ij,jk->i", "only 1 of the 2 inputs"},
      {"ij,jk->i", "ij->i", "more inputs than the 1 given"},
      {"ij->ik", "ij->ik", "position 5 of the expression: 'k' is in no input"},
      {"ij->ii", "ij->ij", "position 5 of the expression: 'i' is repeated"},
      {"ij->i->j", "ij->i", "only one output"},
      {"...j->j", "ij->j", "lacks the inputs' ellipsis"},
      {"ij,jk", "ij,ik->ik", "'j' has extent 5 in input 1, but 6 in input 0"},
      {"ii", "ui->", "'i' has extent"},
      {"...,...", "i,j->i", "mode -1 of the ellipsis has extent 6"},
      {"ij->ij", "ij->i", "the output has rank 1"},
      {"ij->ij", "ij->ji", "extent[0] is 6, but the expression gives it 5"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const NetworkCase network = einsum_of(cases[i][0], cases[i][1]);
    assert_refused(describe_only(&network), INVALID_VALUE, cases[i][2]);
  }
}

static void bad_networks_are_refused(void **) {
  const NetworkCase good = network_of(F32, "ij,jk,ka->ia", EXTENTS);
  NetworkCase bad = good;
  bad.tensor[2].extent[0] = 9;
  assert_refused(describe_only(&bad), INVALID_VALUE, "('k') has extent 9 in input 2, but 7 earlier");
  bad.is_trinary = true;
  assert_refused(describe_only(&bad), INVALID_VALUE, "extent 9 in C");
  bad = good;
  bad.tensor[1].type = C32;
  assert_refused(describe_only(&bad), NOT_SUPPORTED, "input 1 is c32");
  bad = good;
  bad.is_trinary = true;
  network_addend(&bad)->label[1] = 'z';
  assert_refused(describe_only(&bad), INVALID_VALUE, "('z') of D is not in the output");
  bad.tensor[0].unary = CUTENSOR_OP_ADD;
  assert_refused(describe_only(&bad), INVALID_VALUE, "opA is ADD");
  bad = good;
  bad.options.path = (const int32_t[]){0, 2, 0, 2};
  assert_refused(describe_only(&bad), INVALID_VALUE, "step 1 of the path is (0, 2)");
  bad.options.goal = (ricciOrderGoal_t)7;
  assert_refused(describe_only(&bad), INVALID_VALUE, "goal is 7");

  cutensorOperationDescriptor_t desc = nullptr;
  cutensorPlan_t plan = nullptr;
  assert_refused(ricciCreateEinsum(handle, &desc, "", RICCI_MAX_INPUTS + 1, nullptr, nullptr, nullptr),
                 NOT_SUPPORTED, "numInputs is 10001");
  assert_refused(ricciCreateNetwork(handle, &desc, 0, nullptr, nullptr, nullptr, nullptr, nullptr),
                 INVALID_VALUE, "numInputs is 0");
  bad = network_of(C32, "ij,jk,ka->ia", EXTENTS); /* complex steps are never fused */
  assert_success(network_describe(handle, &bad, &desc));
  assert_refused(cutensorCreatePlan(handle, &plan, desc, nullptr, 0), INSUFFICIENT_WORKSPACE, "need 512");
  assert_success(cutensorOperationDescriptorSetAttribute(
      handle, desc, CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT, (uint32_t[]){1, 1}, 2 * sizeof(uint32_t)));
  assert_refused(cutensorCreatePlan(handle, &plan, desc, nullptr, UINT64_MAX), NOT_SUPPORTED, "padded");
  assert_success(cutensorDestroyOperationDescriptor(desc));

  bad = network_of(F32, "ij,jk,kl->il", "i=1000000000 j=1000000000 k=1000000000 l=1000000000");
  assert_success(network_describe(handle, &bad, &desc));
  assert_refused(cutensorCreatePlan(handle, &plan, desc, nullptr, UINT64_MAX), NOT_SUPPORTED, "2^62");
  assert_success(cutensorDestroyOperationDescriptor(desc));
}

static void bad_arguments_leave_the_output_alone(void **) {
  enum { BYTES = 1 << 16 };
  NetworkCase network = network_of(C32, "ij,jk,ka->ia", EXTENTS);
  network.is_trinary = true;
  cutensorPlan_t plan = plan_network(&network, nullptr, BYTES / 2);
  char *memory = nullptr, *image = memset(allocate(BYTES, 1), 1, BYTES);
  assert_success(ricciAllocate(handle, BYTES, (void **)&memory));
  assert_success(ricciCopy(handle, memory, image, BYTES));
  char *in = memory, *out = memory + 1024, *scratch = memory + BYTES / 2;
  const _Complex float one = 1;
#define RUN(alpha, c, d, bytes)                                                                              \
  cutensorContractTrinary(handle, plan, alpha, in, in, c, &one, d, out, scratch, bytes, nullptr)
  assert_refused(RUN(nullptr, in, out, BYTES / 2), INVALID_VALUE, "alpha is NULL");
  assert_refused(RUN(&one, nullptr, out, BYTES / 2), INVALID_VALUE, "C is NULL");
  assert_refused(RUN(&one, in + 1, out, BYTES / 2), INVALID_VALUE, "not aligned");
  assert_refused(RUN(&one, out, out, BYTES / 2), INVALID_VALUE, "C is at the output's address");
  assert_refused(RUN(&one, in, nullptr, BYTES / 2), INVALID_VALUE, "D is NULL");
  assert_refused(RUN(&one, in, out, 8), INSUFFICIENT_WORKSPACE, "workspaceSize is 8");
  assert_refused(cutensorContract(handle, plan, &one, in, in, &one, out, out, scratch, BYTES / 2, nullptr),
                 INVALID_VALUE, "for a trinary contraction, not a contraction");
  assert_refused(ricciContractNetwork(handle, plan, &one, nullptr, &one, out, scratch, BYTES / 2, nullptr),
                 INVALID_VALUE, "not a network");
  assert_success(ricciCopy(handle, image, memory, BYTES));
  assert_true(image[0] == 1 && memcmp(image, image + 1, BYTES - 1) == 0);
  free(image);
  assert_success(ricciFree(handle, memory));
  assert_success(cutensorDestroyPlan(plan));
}

static void a_transposition_copies_bits(void **) {
  const NetworkCase network = network_of(F32, "aB->Ba", EXTENTS);
  cutensorPlan_t plan = plan_network(&network, nullptr, 0);
  uint32_t bits[] = {0x80000000, 0x7FA00001, 1, 0xFF800000, 0, 0, 0, 0}, *memory = nullptr;
  assert_success(ricciAllocate(handle, sizeof bits, (void **)&memory));
  assert_success(ricciCopy(handle, memory, bits, sizeof bits));
  assert_success(ricciContractNetwork(handle, plan, &(float){1}, (const void *[]){memory}, &(float){},
                                      memory + 4, nullptr, 0, nullptr));
  assert_success(ricciCopy(handle, bits, memory, sizeof bits));
  assert_memory_equal(bits + 4, ((uint32_t[]){bits[0], bits[2], bits[1], bits[3]}), sizeof bits / 2);
  assert_success(ricciFree(handle, memory));
  assert_success(cutensorDestroyPlan(plan));
}

/* Matrices in a row, with the first and last modes left open. */
static cutensorOperationDescriptor_t describe_chain(int count, const int64_t *extent,
                                                    const ricciNetworkOptions_t *wishes) {
  cutensorTensorDescriptor_t *tensor = allocate(count + 1, sizeof(void *));
  const int32_t **modes = allocate(count, sizeof(void *));
  int32_t *label = allocate(count + 1, sizeof *label);
  for (int i = 0; i <= count; i++) {
    const int64_t ends[] = {extent[0], extent[count]};
    assert_success(cutensorCreateTensorDescriptor(handle, &tensor[i], 2, i < count ? extent + i : ends,
                                                  nullptr, CUDA_R_64F, 8));
    label[i] = i;
    if (i < count) modes[i] = label + i;
  }
  cutensorOperationDescriptor_t desc = nullptr;
  assert_success(ricciCreateNetwork(handle, &desc, (uint32_t)count, tensor, modes, tensor[count],
                                    (int32_t[]){0, count}, wishes));
  for (int i = 0; i <= count; i++) assert_success(cutensorDestroyTensorDescriptor(tensor[i]));
  free((void *)tensor);
  free((void *)modes);
  free(label);
  return desc;
}

static double chain_flops(int count, const int64_t *extent, ricciNetworkOptions_t wishes, int32_t *path) {
  cutensorOperationDescriptor_t desc = describe_chain(count, extent, &wishes);
  double flops = 0;
  assert_success(ricciFindPath(handle, desc, path, &flops));
  assert_success(cutensorDestroyOperationDescriptor(desc));
  return flops;
}

/* The textbook's dynamic program for a matrix chain is the reference. */
static void small_orders_are_optimal_and_paths_can_be_given_back(void **) {
  enum { MOST = 12 };
  Random random = {1};
  for (int round = 0; round < 100; round++) {
    const int count = 2 + round % (MOST - 1);
    int64_t extent[MOST + 1];
    for (int i = 0; i <= count; i++) extent[i] = random_int(&random, 5, 100);
    double best[MOST + 1][MOST + 1] = {{}};
    for (int length = 2; length <= count; length++)
      for (int i = 0, j = length; j <= count; i++, j++) {
        best[i][j] = INFINITY;
        for (int k = i + 1; k < j; k++)
          best[i][j] =
              fmin(best[i][j], best[i][k] + best[k][j] + 2 * (double)(extent[i] * extent[k] * extent[j]));
      }
    int32_t path[2 * MOST];
    const ricciNetworkOptions_t wishes = {.goal = RICCI_ORDER_FEWEST_FLOPS, .trials = count > 8 ? 3 : 0};
    assert_true(chain_flops(count, extent, wishes, path) == best[0][count]);
    assert_true(chain_flops(count, extent, (ricciNetworkOptions_t){.path = path}, nullptr) == best[0][count]);
  }
}

static void the_most_inputs_can_be_planned(void **) {
  int64_t *extent = allocate(RICCI_MAX_INPUTS + 1, sizeof *extent);
  for (int i = 0; i <= RICCI_MAX_INPUTS; i++) extent[i] = 2;
  cutensorOperationDescriptor_t desc =
      describe_chain(RICCI_MAX_INPUTS, extent, &(ricciNetworkOptions_t){.trials = 2});
  cutensorPlan_t plan = nullptr;
  assert_success(cutensorCreatePlan(handle, &plan, desc, nullptr, 1 << 20));
  assert_plan_says(plan, "network of 10000 inputs");
  assert_plan_says(plan, "1.6e+05 flops");
  assert_success(cutensorDestroyPlan(plan));
  assert_success(cutensorDestroyOperationDescriptor(desc));
  free(extent);
}

int run_einsum(void) {
  const struct CMUnitTest einsum[] = {
      cmocka_unit_test(expressions_mean_what_they_do_in_numpy),
      cmocka_unit_test(a_malformed_expression_gives_its_position_and_cause),
      cmocka_unit_test(bad_networks_are_refused),
      cmocka_unit_test(bad_arguments_leave_the_output_alone),
      cmocka_unit_test(a_transposition_copies_bits),
      cmocka_unit_test(small_orders_are_optimal_and_paths_can_be_given_back),
      cmocka_unit_test(the_most_inputs_can_be_planned),
  };
  return cmocka_run_group_tests(einsum, nullptr, nullptr);
}
