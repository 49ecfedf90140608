/* Attributes, the planner's choices, and failures that every rank must hear of. */
#include <stdlib.h>

#include "mp/world.h"

enum { REPLICATED = -1, PLENTY = 1 << 28 };
static const int32_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};

static cutensorMpTensorDescriptor_t matrix(cutensorMpHandle_t mp, int size, int64_t rows, int64_t columns,
                                           int split) {
  cutensorMpTensorDescriptor_t desc = nullptr;
  const int64_t ways[] = {split == 0 ? size : 1, split == 1 ? size : 1};
  assert_success(cutensorMpCreateTensorDescriptor(mp, &desc, 2, (int64_t[]){rows, columns}, nullptr, nullptr,
                                                  nullptr, ways, (uint32_t)size, nullptr, CUDA_R_64F));
  return desc;
}

typedef struct {
  int64_t i, j, k;
  int split_a, split_b, split_d;
} Product;

static cutensorMpOperationDescriptor_t describe(cutensorMpHandle_t mp, int size, Product p) {
  cutensorMpTensorDescriptor_t a = matrix(mp, size, p.i, p.k, p.split_a),
                               b = matrix(mp, size, p.k, p.j, p.split_b),
                               d = matrix(mp, size, p.i, p.j, p.split_d);
  const cutensorOperator_t as_is = CUTENSOR_OP_IDENTITY;
  cutensorMpOperationDescriptor_t operation = nullptr;
  assert_success(
      cutensorMpCreateContraction(mp, &operation, a, ik, as_is, b, kj, as_is, d, ij, as_is, d, ij, nullptr));
  cutensorMpDestroyTensorDescriptor(a);
  cutensorMpDestroyTensorDescriptor(b);
  cutensorMpDestroyTensorDescriptor(d);
  return operation;
}

static void attributes_describe_the_shard(void) {
  cutensorMpTensorDescriptor_t desc = matrix(world.mp, world.size, 3 * world.size + 1, 5, 0);
  int64_t rows = 3 + (world.rank == 0), got[2] = {};
  const int64_t wanted[][2] = {{rows, 5}, {1, rows}, {rows, 5}, {rows, 5 * rows}};
  for (int i = 0; i < COUNT_OF(wanted); i++) {
    assert_success(cutensorMpTensorDescriptorGetAttribute(
        world.mp, desc, CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_EXTENT + i, got, sizeof got));
    assert_memory_equal(got, wanted[i], sizeof got);
  }
  uint32_t modes = 0;
  assert_success(cutensorMpTensorDescriptorGetAttribute(
      world.mp, desc, CUTENSORMP_TENSOR_DESCRIPTOR_NUM_MODES, &modes, sizeof modes));
  assert_int_equal(modes, 2);
  assert_refused(cutensorMpTensorDescriptorGetAttribute(world.mp, desc, 6, got, sizeof got), INVALID_VALUE,
                 "attribute is 6");
  assert_refused(cutensorMpTensorDescriptorGetAttribute(world.mp, desc, 1, got, 8), INVALID_VALUE,
                 "takes 16");
  assert_refused(cutensorMpDestroyPlan((cutensorMpPlan_t)desc), INVALID_VALUE, "an Mp tensor descriptor");
  cutensorMpDestroyTensorDescriptor(desc);
}

static cutensorStatus_t try_vector(int64_t stride, int64_t block, int64_t ways, uint32_t count,
                                   int32_t rank) {
  cutensorMpTensorDescriptor_t desc = nullptr;
  cutensorStatus_t status = cutensorMpCreateTensorDescriptor(
      world.mp, &desc, 1, &(int64_t){8}, &stride, &block, nullptr, &ways, count, &rank, CUDA_R_32F);
  cutensorMpDestroyTensorDescriptor(desc);
  return status;
}

static void bad_descriptions_are_refused(void) {
  assert_success(try_vector(1, 0, 1, 1, 0));
  assert_refused(try_vector(INT64_MIN, 0, 1, 1, 0), NOT_SUPPORTED, "2^62");
  assert_refused(try_vector(1, -1, 1, 1, 0), INVALID_VALUE, "blockSize[0]");
  assert_refused(try_vector(1, 0, 0, 1, 0), INVALID_VALUE, "nranksPerMode[0]");
  assert_refused(try_vector(1, 0, 2, 1, 0), INVALID_VALUE, "nranks is 1");
  assert_refused(try_vector(1, 0, 1, 1, world.size), INVALID_VALUE, "ranks[0]");
  cutensorMpTensorDescriptor_t desc = matrix(world.mp, world.size, 4, 6, 0);
  cutensorMpOperationDescriptor_t operation = nullptr;
  const int64_t ones[] = {1, 1};
  assert_refused(cutensorMpCreateUnfolding(world.mp, &operation, desc, 2, (int32_t[]){0, 0}, ones, desc),
                 INVALID_VALUE, "listed once");
  assert_refused(cutensorMpCreateUnfolding(world.mp, &operation, desc, 2, (int32_t[]){1, 0}, ones, desc),
                 INVALID_VALUE, "group 0 has 6");
  assert_refused(cutensorMpCreateFolding(world.mp, &operation, desc, desc, 1, (int32_t[]){0}, ones),
                 INVALID_VALUE, "numGroups");
  cutensorMpDestroyTensorDescriptor(desc);
  cutensorMpHandle_t mp = nullptr;
  assert_refused(cutensorMpCreate(&mp, nullptr, 0, nullptr), INVALID_VALUE, "comm is NULL");
  assert_refused(ricciMpCreateMpi(&mp, MPI_COMM_NULL, nullptr, nullptr), INVALID_VALUE, "comm is not");
  assert_refused(ricciMpCreateMpi(&mp, MPI_COMM_WORLD, world.rank ? "cpu" : "abacus", nullptr), INVALID_VALUE,
                 "abacus");
}

static void one_rank_fails_them_all(void) {
  bool is_last = world.rank == world.size - 1;
  cutensorMpOperationDescriptor_t usual = describe(world.mp, world.size, (Product){24, 24, 24, 0, 0, 0}),
                                  odd = describe(world.mp, world.size, (Product){24, 24, 25, 0, 0, 0});
  cutensorMpPlanPreference_t cramped = nullptr;
  cutensorMpPlan_t plan = nullptr;
  assert_success(cutensorMpCreatePlanPreference(world.mp, &cramped, CUTENSORMP_ALGO_DEFAULT, 100, 0));
  assert_refused(cutensorMpCreatePlan(world.mp, &plan, is_last ? nullptr : usual, nullptr), INVALID_VALUE,
                 "desc is NULL");
  assert_refused(cutensorMpCreatePlan(world.mp, is_last ? nullptr : &plan, usual, nullptr), INVALID_VALUE,
                 "plan is NULL");
  if (world.size > 1) {
    assert_refused(cutensorMpCreatePlan(world.mp, &plan, is_last ? odd : usual, nullptr), INVALID_VALUE,
                   "disagree");
    assert_refused(cutensorMpCreatePlan(world.mp, &plan, usual, is_last ? cramped : nullptr),
                   INSUFFICIENT_WORKSPACE, "100 bytes is too small");
  }
  assert_null(plan);
  cutensorMpDestroyPlanPreference(cramped);
  cutensorMpDestroyOperationDescriptor(odd);
  cutensorMpDestroyOperationDescriptor(usual);
}

static Planned plan_product(int64_t k, uint64_t limit) {
  return plan_within(world.mp, describe(world.mp, world.size, (Product){24, 24, k, 0, 0, 0}), limit);
}

/* The call must be refused before it reads its operands. */
static cutensorStatus_t try_product(const Planned *planned, double alpha, bool has_b) {
  double x[3] = {};
  return cutensorMpContract(world.mp, planned->plan, &alpha, x, has_b ? x + 1 : nullptr, &(double){}, nullptr,
                            x + 2, planned->workspace, nullptr);
}

static void one_rank_stops_a_run(void) {
  bool is_last = world.rank == world.size - 1;
  Planned usual = plan_product(24, PLENTY), others[] = {plan_product(25, PLENTY), plan_product(24, 8192)};
  double x[2] = {}, zero = 0, one = 1;
  assert_refused(
      cutensorMpContract(world.mp, usual.plan, &one, x, x + 1, &zero, nullptr, x, usual.workspace, nullptr),
      INVALID_VALUE, "A is also the output");
  assert_refused(cutensorMpFold(world.mp, usual.plan, x, x + 1, usual.workspace, nullptr), INVALID_VALUE,
                 "another kind");
  assert_refused(try_product(&usual, 1, !is_last), INVALID_VALUE, "B is NULL");
  assert_refused(try_product(is_last ? &(Planned){} : &usual, 1, true), INVALID_VALUE, "plan is NULL");
  if (world.size > 1)
    assert_refused(try_product(&usual, !is_last, true), INVALID_VALUE, "alpha or beta is 0");
  for (int i = 0; i < COUNT_OF(others); i++) {
    if (world.size > 1)
      assert_refused(try_product(is_last ? &others[i] : &usual, 1, true), INVALID_VALUE,
                     "disagree on the plan");
    planned_destroy(&others[i]);
  }
  /* Under capture there is no vote, which the other ranks would not come to. */
  if (world.nccl && is_last) {
    capture_begin();
    assert_refused(try_product(&usual, 1, false), INVALID_VALUE, "B is NULL");
    capture_end();
  }
  planned_destroy(&usual);
}

static void assert_predicts(Product product, const char *anchor, const char *sent) {
  cutensorMpHandle_t model = nullptr;
  assert_success(ricciMpCreateForModel(&model, "h100", 4));
  Planned planned = plan_within(model, describe(model, 4, product), PLENTY);
  assert_contains(planned.description, anchor);
  assert_contains(planned.description, sent);
  assert_refused(cutensorMpFold(model, planned.plan, nullptr, nullptr, nullptr, nullptr), ARCH_MISMATCH,
                 "only a model");
  planned_destroy(&planned);
  cutensorMpDestroy(model);
}

/* A rank sends three quarters of the 8 x 8 matrix that moves, or of its own partial sum of it. */
static void the_small_operand_moves(void) {
  assert_predicts((Product){400, 8, 8, 0, REPLICATED, 0}, "D stays", "sent: 0 bytes");
  assert_predicts((Product){400, 8, 8, 0, 0, 0}, "D stays", "sent: 384 bytes in 3 messages");
  assert_predicts((Product){8, 8, 400, 1, 0, 0}, "A stays", "sent: 384 bytes in 3 messages");
  assert_predicts((Product){8, 8, 400, REPLICATED, 0, 0}, "B stays", "sent: 384 bytes in 3 messages");
}

/* Each message is longer than the pieces in which it crosses the host. */
static void long_messages_arrive_whole(void) {
  enum { ROWS = 600000, BYTES = ROWS * sizeof(double) };
  if (world.size != 2) return;
  cutensorMpTensorDescriptor_t desc[2] = {nullptr};
  for (int32_t i = 0; i < 2; i++)
    assert_success(cutensorMpCreateTensorDescriptor(world.mp, &desc[i], 1, &(int64_t){2 * ROWS}, nullptr,
                                                    nullptr, nullptr, &(int64_t){2}, 2, (int32_t[]){i, 1 - i},
                                                    CUDA_R_64F));
  cutensorMpOperationDescriptor_t swap = nullptr;
  assert_success(cutensorMpCreateRedistribution(world.mp, &swap, desc[1], ij, desc[0], ij));
  Planned planned = plan_within(world.mp, swap, PLENTY);
  assert_int_equal(planned.bytes, 0);
  double *host = allocate(ROWS, sizeof *host), *memory = nullptr;
  for (int i = 0; i < ROWS; i++) host[i] = 2 * i + world.rank;
  assert_success(ricciAllocate(world.memory, 2 * BYTES, (void **)&memory));
  assert_success(ricciCopy(world.memory, memory, host, BYTES));
  assert_success(cutensorMpClearOperationCache(world.mp));
  assert_success(cutensorMpSetStream(world.mp, planned.plan, nullptr));
  assert_success(cutensorMpRedistribute(world.mp, planned.plan, memory + ROWS, memory, nullptr, nullptr));
  assert_success(ricciCopy(world.memory, host, memory + ROWS, BYTES));
  for (int i = 0; i < ROWS; i++) assert_true(host[i] == 2 * i + 1 - world.rank);
  ricciFree(world.memory, memory);
  free(host);
  planned_destroy(&planned);
  for (int i = 0; i < 2; i++) cutensorMpDestroyTensorDescriptor(desc[i]);
}

void test_objects(void) {
  attributes_describe_the_shard();
  bad_descriptions_are_refused();
  one_rank_fails_them_all();
  one_rank_stops_a_run();
  if (world.size == 1) the_small_operand_moves();
  long_messages_arrive_whole();
}
