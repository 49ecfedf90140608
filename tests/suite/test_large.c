/* Tensors of over 2^32 elements on a GPU, and over 2^31 on the CPU. Each repeats a small problem along a mode
 * m, so the reference is needed for the small one only. Its values are small integers, so every result is
 * exact. */
#include <stdlib.h>
#include <unistd.h>

#include "suite/suite.h"
#include "support/network.h"

static const int64_t GPU_ELEMENTS = 4400000000, CPU_ELEMENTS = 2300000000, CPU_BYTES = 7200000000;
enum { WORKSPACE_BYTES = 1 << 28, CHUNK_BYTES = 1 << 26 };

typedef enum { AS_IT_IS, AS_TRINARY, AS_NETWORK, AS_BLOCKS } Route;

static int64_t bytes_of(const Tensor *tensor) {
  return tensor_elements(tensor) * type_facts[tensor->type].bytes;
}

/* -1 if it has none. */
static int axis_of_m(const Tensor *tensor) {
  int axis = tensor->rank - 1;
  while (axis >= 0 && tensor->label[axis] != 'm') axis--;
  return axis;
}

static Case repeated(Case problem, int64_t repeats) {
  for (Tensor *tensor = problem.tensor; tensor <= problem.tensor + D; tensor++) {
    if (axis_of_m(tensor) >= 0) tensor->extent[axis_of_m(tensor)] *= repeats;
    tensor_pack(tensor, false);
  }
  return problem;
}

static void fill_with_small_integers(const Trial *trial, TensorIndex index) {
  const Tensor *tensor = &trial->problem.tensor[index];
  Random random = {index};
  for (int64_t i = 0, count = tensor_elements(tensor); i < count; i++)
    value_store(tensor->type, trial_input(trial, index, i),
                value_of(tensor->type, random_int(&random, 0, 7)));
}

/* The bytes that are repeated side by side: those of m and the faster modes. */
static int64_t run_bytes(const Tensor *small) {
  const int axis = axis_of_m(small);
  return axis < 0 ? bytes_of(small)
                  : small->stride[axis] * small->extent[axis] * type_facts[small->type].bytes;
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static void fill_with_copies(char *to, int64_t bytes, const char *pattern, int64_t pattern_bytes) {
  assert_success(ricciCopy(handle, to, pattern, (size_t)pattern_bytes));
  for (int64_t done = pattern_bytes; done < bytes; done *= 2)
    assert_success(ricciCopy(handle, to + done, to, (size_t)least(done, bytes - done)));
}

static void upload_repeats(const Trial *small, TensorIndex index, char *large, int64_t repeats) {
  const Tensor *tensor = &small->problem.tensor[index];
  const int64_t run = run_bytes(tensor), span = axis_of_m(tensor) < 0 ? run : run * repeats;
  for (int64_t i = 0; i < bytes_of(tensor) / run; i++)
    fill_with_copies(large + i * span, span, (const char *)trial_input(small, index, 0) + i * run, run);
}

/* If m is summed, the output is of 64-bit integers. */
static void assert_sums_repeat(const Trial *small, const uint64_t *large, int64_t repeats) {
  for (int64_t i = 0; i < tensor_elements(&small->problem.tensor[D]); i++) {
    uint64_t sum = 0;
    assert_success(ricciCopy(handle, &sum, large + i, sizeof sum));
    assert_int_equal(sum, trial_output(small, i).integer * repeats);
  }
}

static void assert_output_repeats(const Trial *small, const char *large, int64_t repeats) {
  const Tensor *output = &small->problem.tensor[D];
  const int64_t run = run_bytes(output), runs = bytes_of(output) / run * repeats,
                batch = CHUNK_BYTES / run + 1;
  char *got = allocate(batch, (size_t)run);
  for (int64_t i = 0; i < runs; i++) {
    if (i % batch == 0)
      assert_success(ricciCopy(handle, got, large + i * run, (size_t)(least(batch, runs - i) * run)));
    if (memcmp(got + i % batch * run, small->result + small->buffer[D].origin + i / repeats * run,
               (size_t)run) != 0)
      fail_msg("The output is wrong within %ld bytes after byte %ld", (long)run, (long)(i * run));
  }
  free(got);
}

/* With a third factor of 1, along B's last mode. */
static void run_as_network(const Case *large, const Pointers *pointers, bool is_trinary) {
  const Tensor *tensor = large->tensor;
  const int last = tensor[B].rank - 1;
  const Tensor ones = {.type = tensor[B].type,
                       .unary = CUTENSOR_OP_IDENTITY,
                       .rank = 1,
                       .label = {tensor[B].label[last]},
                       .extent = {tensor[B].extent[last]}};
  const NetworkCase network = {3, {tensor[A], tensor[B], ones, tensor[C], tensor[D]}, is_trinary, .alpha = 1};
  Value one;
  value_store(ones.type, &one, value_of(ones.type, 1));
  void *data[] = {pointers->tensor[A], pointers->tensor[B], nullptr, nullptr, pointers->tensor[D]};
  cutensorOperationDescriptor_t operation = nullptr;
  cutensorPlan_t plan = nullptr;
  assert_success(ricciAllocate(handle, sizeof one, &data[2]));
  assert_success(ricciCopy(handle, data[2], &one, sizeof one));
  assert_success(network_describe(handle, &network, &operation));
  assert_success(cutensorCreatePlan(handle, &plan, operation, nullptr, WORKSPACE_BYTES));
  assert_success(
      network_execute(handle, &network, plan, data, pointers->workspace, WORKSPACE_BYTES, nullptr));
  cutensorDestroyPlan(plan);
  cutensorDestroyOperationDescriptor(operation);
  ricciFree(handle, data[2]);
}

/* Each operand is one block. */
static void run_as_blocks(const Case *large, const Pointers *pointers) {
  const Tensor *tensor = large->tensor;
  const cutensorOperator_t identity = CUTENSOR_OP_IDENTITY;
  cutensorBlockSparseTensorDescriptor_t desc[TENSOR_COUNT] = {nullptr};
  cutensorOperationDescriptor_t operation = nullptr;
  cutensorPlan_t plan = nullptr;
  for (TensorIndex i = A; i <= D; i++)
    assert_success(cutensorCreateBlockSparseTensorDescriptor(handle, &desc[i], 2, 1, (uint32_t[]){1, 1},
                                                             tensor[i].extent, (int32_t[]){0, 0}, nullptr,
                                                             type_facts[tensor[i].type].public_type));
  assert_success(cutensorCreateBlockSparseContraction(
      handle, &operation, desc[A], tensor[A].label, identity, desc[B], tensor[B].label, identity, desc[C],
      tensor[C].label, identity, desc[D], tensor[D].label, nullptr));
  assert_success(cutensorCreatePlan(handle, &plan, operation, nullptr, WORKSPACE_BYTES));
  const void *a = pointers->tensor[A], *b = pointers->tensor[B];
  void *d = pointers->tensor[D];
  assert_success(cutensorBlockSparseContract(handle, plan, &(float){1}, &a, &b, &(float){}, nullptr, &d,
                                             pointers->workspace, WORKSPACE_BYTES, nullptr));
  cutensorDestroyPlan(plan);
  cutensorDestroyOperationDescriptor(operation);
  for (TensorIndex i = A; i <= D; i++) cutensorDestroyBlockSparseTensorDescriptor(desc[i]);
}

static void run_candidate(const Case *large, const Pointers *pointers, int rank) {
  cutensorPlan_t plan = nullptr;
  assert_success(call_plan(handle, large, rank, &plan));
  assert_success(call_execute(handle, large, plan, pointers));
  cutensorDestroyPlan(plan);
}

/* On a GPU, each strategy runs. */
static void run_repeated(const Trial *small, int64_t repeats, const Pointers *pointers, Route route) {
  const Case large = repeated(small->problem, repeats);
  for (TensorIndex i = A; i < D; i++)
    if (case_reads(&large, i)) upload_repeats(small, i, pointers->tensor[i], repeats);
  const Candidates all = call_sample_candidates(handle, &large, MAX_CANDIDATES);
  const bool tries_all = route == AS_IT_IS && device.kind == RICCI_DEVICE_GPU;
  for (int rank = 0; rank < (tries_all ? all.count : 1); rank++) {
    int first = 0;
    while (strcmp(all.candidate[first].strategy, all.candidate[rank].strategy) != 0) first++;
    if (first < rank) continue;
    if (tries_all) print_message("%s\n", all.candidate[rank].strategy);
    fill_with_copies(pointers->tensor[D], bytes_of(&large.tensor[D]), (char[]){(char)POISON}, 1);
    if (route == AS_IT_IS)
      run_candidate(&large, pointers, rank);
    else if (route == AS_BLOCKS)
      run_as_blocks(&large, pointers);
    else
      run_as_network(&large, pointers, route == AS_TRINARY);
    if (axis_of_m(&large.tensor[D]) < 0)
      assert_sums_repeat(small, pointers->tensor[D], repeats);
    else
      assert_output_repeats(small, pointers->tensor[D], repeats);
  }
}

/* The tests share it, as first touching so much memory takes longer than they do. */
static struct {
  char *memory;
  int64_t bytes;
} arena;

static int release_arena(void **) {
  ricciFree(handle, arena.memory);
  arena.memory = nullptr;
  arena.bytes = 0;
  return 0;
}

static bool place_in_arena(const Case *large, Pointers *pointers) {
  enum { ALIGNMENT = 256 };
  int64_t start[TENSOR_COUNT], end = WORKSPACE_BYTES;
  for (TensorIndex i = A; i <= D; i++) {
    start[i] = end;
    if (i == D || case_reads(large, i)) end += (bytes_of(&large->tensor[i]) / ALIGNMENT + 1) * ALIGNMENT;
  }
  const bool on_cpu = device.kind == RICCI_DEVICE_CPU;
  if (on_cpu && (end > CPU_BYTES || sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < 2 * CPU_BYTES))
    return false;
  if (end > arena.bytes) {
    const int64_t bytes = on_cpu ? CPU_BYTES : end;
    release_arena(nullptr);
    if (ricciAllocate(handle, (size_t)bytes, (void **)&arena.memory)) return false;
    arena.bytes = bytes;
  }
  *pointers = (Pointers){.workspace = arena.memory, .workspace_bytes = WORKSPACE_BYTES};
  for (TensorIndex i = A; i <= D; i++) pointers->tensor[i] = arena.memory + start[i];
  return true;
}

static void check_by_route(Case problem, Route route) {
  if (on_emulator()) skip_because("the emulator would take too long");
  const int64_t inputs = tensor_elements(&problem.tensor[A]), outputs = tensor_elements(&problem.tensor[D]);
  const int64_t elements = device.kind == RICCI_DEVICE_GPU ? GPU_ELEMENTS : CPU_ELEMENTS;
  const int64_t repeats = elements / (inputs > outputs ? inputs : outputs) + 1;
  problem.workspace_limit = WORKSPACE_BYTES;
  const Case large = repeated(problem, repeats);
  Pointers pointers;
  if (!place_in_arena(&large, &pointers)) skip_because("there is too little memory");
  Trial small;
  assert_success(trial_begin(&small, handle, &problem));
  for (TensorIndex i = A; i < D; i++)
    if (case_reads(&problem, i)) fill_with_small_integers(&small, i);
  assert_right(&small, trial_run(&small, 0));
  run_repeated(&small, repeats, &pointers, route);
  trial_end(&small);
}

static void check_repeated(Case problem) { check_by_route(problem, AS_IT_IS); }

static void a_large_transposition(void **) {
  check_repeated(case_of(PERMUTATION, U8, "am->ma", "a=37 m=100003"));
}

static void one_loop_of_over_2_to_the_31(void **) {
  Case problem = case_of(PERMUTATION, I8, "m->m", "m=2000003");
  problem.scalar[A].integer = 3;
  check_repeated(problem);
}

static void a_sum_of_over_2_to_the_31_terms(void **) {
  Case problem = case_of(REDUCTION, U64, "m->", "m=2000003");
  problem.tensor[A].type = U8;
  check_repeated(problem);
}

static void many_short_sums(void **) { check_repeated(case_of(REDUCTION, F16, "km->m", "k=48 m=50021")); }
static void a_large_factor(void **) {
  check_repeated(case_of(CONTRACTION, F16, "km,kn->nm", "k=32 n=4 m=50021"));
}
static void a_large_product(void **) {
  check_repeated(case_of(CONTRACTION, F16, "km,kn->nm", "k=8 n=64 m=30011"));
}

static void a_large_binary_operation(void **) {
  check_repeated(case_of(BINARY, device.kind == RICCI_DEVICE_GPU ? F16 : U8, "am->ma", "a=37 m=100003"));
}

static void a_large_trinary_operation(void **) {
  check_repeated(device.kind == RICCI_DEVICE_GPU ? case_of(TRINARY, BF16, "am,ma->am", "a=40 m=100003")
                                                 : case_of(TRINARY, I8, "am,a->am", "a=400 m=10007"));
}

static void a_product_of_over_2_to_the_31_terms(void **) {
  Case problem = case_of(CONTRACTION, U64, "am,bm->ab", "a=3 b=2 m=500009");
  problem.tensor[A].type = problem.tensor[B].type = U8;
  check_repeated(problem);
}

static void a_large_product_in_whole_tiles(void **) {
  if (device.kind != RICCI_DEVICE_GPU) skip_because("the CPU would take too long");
  static const Type types[] = {F16, F32};
  for (int i = 0; i < COUNT_OF(types); i++)
    check_repeated(case_of(CONTRACTION, types[i], "km,kn->nm", "k=256 n=128 m=1009"));
}

static void check_product_by_route(Route route) {
  check_by_route(case_of(CONTRACTION, F16, "km,kn->nm", "k=16 n=2 m=50021"), route);
  if (device.kind == RICCI_DEVICE_GPU)
    check_by_route(case_of(CONTRACTION, F16, "km,kn->nm", "k=8 n=72 m=30011"), route);
}

static void a_large_trinary_contraction(void **) { check_product_by_route(AS_TRINARY); }
static void a_large_network(void **) { check_product_by_route(AS_NETWORK); }
static void a_large_block(void **) { check_product_by_route(AS_BLOCKS); }

int run_large(void) {
  const struct CMUnitTest large[] = {
      cmocka_unit_test(a_large_transposition),
      cmocka_unit_test(one_loop_of_over_2_to_the_31),
      cmocka_unit_test(a_large_binary_operation),
      cmocka_unit_test(a_large_trinary_operation),
      cmocka_unit_test(a_sum_of_over_2_to_the_31_terms),
      cmocka_unit_test(many_short_sums),
      cmocka_unit_test(a_large_factor),
      cmocka_unit_test(a_large_product),
      cmocka_unit_test(a_product_of_over_2_to_the_31_terms),
      cmocka_unit_test(a_large_trinary_contraction),
      cmocka_unit_test(a_large_network),
      cmocka_unit_test(a_large_block),
      cmocka_unit_test(a_large_product_in_whole_tiles),
  };
  return cmocka_run_group_tests(large, nullptr, release_arena);
}
