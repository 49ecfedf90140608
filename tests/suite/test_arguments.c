/* Every public function that can refuse, with each argument in turn wrong and the others right. */
#include <stdlib.h>

#include "suite/arguments.h"

/* One object of each kind, and one plan of each operation. */
enum { HANDLE, TENSOR, COMPUTE, OPERATION, PREFERENCE, PLAN, OBJECT_COUNT };
static void *objects[OBJECT_COUNT];
static cutensorPlan_t plans[KIND_COUNT];

static Argument optional(int kind, const char *name) { return one_of(objects, OBJECT_COUNT, kind, name); }
static Argument object(int kind, const char *name) { return or_null(optional(kind, name)); }

static Argument plan_for(Kind kind) {
  Argument argument = object(PLAN, "plan");
  argument.right = (Word)plans[kind];
  argument.wrong[argument.wrong_count++] = (Word)plans[(kind + 1) % KIND_COUNT];
  return argument;
}

#define ON_HANDLE(function, ...) CHECK(function, object(HANDLE, "handle"), __VA_ARGS__)

static void *make_tensor(void) {
  const int64_t extent[] = {3}, negative[] = {-1}, vast[] = {INT64_MAX}, lowest[] = {INT64_MIN};
  return ON_HANDLE(cutensorCreateTensorDescriptor, RESULT("desc"), ARGUMENT(1, "numModes", 65, -1),
                   ARGUMENT(extent, "extent", 0, (Word)negative, (Word)vast, (Word)lowest),
                   ARGUMENT(negative, "stride", (Word)vast, (Word)lowest), choice(CUDA_R_32F, "dataType"),
                   ARGUMENT(4, "alignment", 3, -1));
}

static int set_up(void **) {
  cutensorStatus_t status = CUTENSOR_STATUS_SUCCESS;
  cutensorTensorDescriptor_t tensor = nullptr;
  cutensorOperationDescriptor_t operation = nullptr;
  cutensorPlanPreference_t preference = nullptr;
  Case problem;
  for (Kind kind = 0; kind < KIND_COUNT; kind++) {
    problem = case_of(kind, F32, "a,a->a", "a=3");
    status |= call_plan(handle, &problem, 0, &plans[kind]);
  }
  status |= call_describe(handle, &problem, &operation);
  status |= cutensorCreateTensorDescriptor(handle, &tensor, 1, &(int64_t){3}, nullptr, CUDA_R_32F, 4);
  status |= cutensorCreatePlanPreference(handle, &preference, CUTENSOR_ALGO_DEFAULT, CUTENSOR_JIT_MODE_NONE);
  void *const made[] = {handle, tensor, CUTENSOR_COMPUTE_DESC_32F, operation, preference, plans[0]};
  memcpy(objects, made, sizeof objects);
  return (int)status;
}

static int tear_down(void **) {
  for (Kind kind = 0; kind < KIND_COUNT; kind++) cutensorDestroyPlan(plans[kind]);
  return cutensorDestroyTensorDescriptor(objects[TENSOR]) ||
         cutensorDestroyOperationDescriptor(objects[OPERATION]) ||
         cutensorDestroyPlanPreference(objects[PREFERENCE]);
}

static Argument doomed(int kind, const char *name, void *made) {
  return with_right(optional(kind, name), made);
}

static void handles(void **) {
  char vast[4096] = "";
  memset(vast, 'x', sizeof vast - 1);
  void *const made[] = {
      CHECK(cutensorCreate, RESULT("handle")),
      CHECK(ricciCreate, RESULT("handle"),
            ARGUMENT("cpu", "device", (Word) "gpu:", (Word) "gpu:-1", (Word) "gpu:4294967296", (Word)vast)),
      CHECK(ricciCreateForModel, RESULT("handle"), ARGUMENT("h100", "", 0, (Word) "", (Word)vast))};
  for (int i = 0; i < COUNT_OF(made); i++) CHECK(cutensorDestroy, doomed(HANDLE, "handle", made[i]));
  ON_HANDLE(ricciGetDeviceInfo, RESULT("info"));
  ON_HANDLE(cutensorHandleResizePlanCache, {.right = 64});
}

static void files(void **) {
  char vast[16384] = "";
  memset(vast, 'x', sizeof vast - 1);
  const ScratchFile file = scratch_file();
  const Argument name = ARGUMENT(file.path, "", 0, (Word) "", (Word) ".", (Word)vast);
  ON_HANDLE(cutensorHandleWritePlanCacheToFile, name);
  ON_HANDLE(cutensorHandleReadPlanCacheFromFile, name, anything(nullptr));
  ON_HANDLE(cutensorWriteKernelCacheToFile, name);
  ON_HANDLE(cutensorReadKernelCacheFromFile, name);
  CHECK(cutensorLoggerOpenFile, name);
  CHECK(cutensorLoggerSetLevel, ARGUMENT(0, "level", -1, INT32_MIN));
  CHECK(cutensorLoggerSetMask, ARGUMENT(0, "mask", -1, INT32_MIN));
  assert_success(cutensorLoggerSetFile(stdout));
  assert_int_equal(remove(file.path), 0);
}

static void descriptors(void **) {
  const int32_t modes[] = {'a'};
#define OUTPUT(letter) object(TENSOR, "desc" #letter), pointer(modes, "mode" #letter)
#define INPUT(letter) OUTPUT(letter), unary("op" #letter)
#define OPERATION_OF(function, ...)                                                                          \
  ON_HANDLE(function, RESULT("desc"), __VA_ARGS__, optional(COMPUTE, "descCompute"))
  void *const made[] = {
      OPERATION_OF(cutensorCreatePermutation, INPUT(A), OUTPUT(B)),
      OPERATION_OF(cutensorCreateElementwiseBinary, INPUT(A), INPUT(C), OUTPUT(D), binary("opAC")),
      OPERATION_OF(cutensorCreateElementwiseTrinary, INPUT(A), INPUT(B), INPUT(C), OUTPUT(D), binary("opAB"),
                   binary("opABC")),
      OPERATION_OF(cutensorCreateReduction, INPUT(A), INPUT(C), OUTPUT(D), binary("opReduce")),
      OPERATION_OF(cutensorCreateContraction, INPUT(A), INPUT(B), INPUT(C), OUTPUT(D))};
  for (int i = 0; i < COUNT_OF(made); i++)
    CHECK(cutensorDestroyOperationDescriptor, doomed(OPERATION, "desc", made[i]));
  CHECK(cutensorDestroyTensorDescriptor, doomed(TENSOR, "desc", make_tensor()));
}

static void attributes(void **) {
  uint64_t value = 0;
#define ATTRIBUTE(bytes) choice(0, "attr"), pointer(&value, "buf"), size(bytes)
  ON_HANDLE(cutensorOperationDescriptorGetAttribute, object(OPERATION, "desc"), ATTRIBUTE(4));
  ON_HANDLE(cutensorOperationDescriptorSetAttribute, object(OPERATION, "desc"), ATTRIBUTE(4));
  ON_HANDLE(cutensorPlanPreferenceGetAttribute, object(PREFERENCE, "pref"), ATTRIBUTE(4));
  ON_HANDLE(cutensorPlanPreferenceSetAttribute, object(PREFERENCE, "pref"), ATTRIBUTE(4));
  ON_HANDLE(cutensorPlanGetAttribute, object(PLAN, "plan"), ATTRIBUTE(8));
  ON_HANDLE(cutensorTensorDescriptorGetAttribute, object(TENSOR, "desc"), ATTRIBUTE(4));
  value = 3;
  ON_HANDLE(cutensorTensorDescriptorSetAttribute, object(TENSOR, "desc"),
            choice(RICCI_TENSOR_EXTENTS, "attr"),
            ARGUMENT(&value, "", 0, (Word) & (int64_t){-1}, (Word) & (int64_t){INT64_MAX}), size(8));

  void *made = ON_HANDLE(cutensorCreateComputeDescriptor, RESULT("desc"));
  Argument own = doomed(COMPUTE, "desc", made);
  ON_HANDLE(cutensorComputeDescriptorGetAttribute, or_null(own), ATTRIBUTE(4));
  own.wrong[own.wrong_count++] = (Word)CUTENSOR_COMPUTE_DESC_64F;
  ON_HANDLE(cutensorComputeDescriptorSetAttribute, or_null(own), ATTRIBUTE(4));
  CHECK(cutensorDestroyComputeDescriptor, own);
}

static void planning(void **) {
  void *made = ON_HANDLE(cutensorCreatePlanPreference, RESULT("pref"), choice(0, "ALGO"), choice(0, "JIT"));
  CHECK(cutensorDestroyPlanPreference, doomed(PREFERENCE, "pref", made));
  ON_HANDLE(cutensorEstimateWorkspaceSize, object(OPERATION, "desc"), optional(PREFERENCE, "pref"),
            choice(CUTENSOR_WORKSPACE_MAX, "workspacePref"), RESULT("workspaceSizeEstimate"));
  made = ON_HANDLE(cutensorCreatePlan, RESULT("plan"), object(OPERATION, "desc"),
                   optional(PREFERENCE, "pref"), {.right = -1});
  CHECK(cutensorDestroyPlan, doomed(PLAN, "plan", made));
  CHECK(ricciDescribePlan, object(PLAN, "plan"), RESULT("buffer"), {.right = sizeof result},
        anything(nullptr));
  CHECK(cutensorOperationNumAlgos, object(OPERATION, "desc"), RESULT("count"));
  ON_HANDLE(cutensorOperationEstimateRuntime, object(OPERATION, "desc"), optional(PREFERENCE, "pref"),
            choice(0, ""), RESULT("milliseconds"));
}

static cutensorStatus_t do_nothing(void *) { return CUTENSOR_STATUS_SUCCESS; }

static void memory_and_execution(void **) {
  enum { BYTES = 64 };
  const float one = 1, zeros[BYTES / sizeof(float)] = {};
  char *input = ON_HANDLE(ricciAllocate, ARGUMENT(BYTES, "bytes", -1, INT64_MAX), RESULT("memory"));
  char *output = input + BYTES / 2;
  ON_HANDLE(ricciCopy, pointer(input, "to"), pointer(zeros, "from"), {.right = BYTES});
  const Argument stream = anything(nullptr);
#define DATA(memory, letter) ARGUMENT(memory, #letter " is", 0, (Word)(memory) + 1)
#define TERM(scalar, letter) pointer(&one, #scalar), DATA(input, letter)
#define END DATA(output, D), pointer(zeros, "workspace"), {.right = 1}, stream
  ON_HANDLE(cutensorPermute, plan_for(PERMUTATION), TERM(alpha, A), DATA(output, B), stream);
  ON_HANDLE(cutensorElementwiseBinaryExecute, plan_for(BINARY), TERM(alpha, A), TERM(gamma, C),
            DATA(output, D), stream);
  ON_HANDLE(cutensorElementwiseTrinaryExecute, plan_for(TRINARY), TERM(alpha, A), TERM(beta, B),
            TERM(gamma, C), DATA(output, D), stream);
  ON_HANDLE(cutensorReduce, plan_for(REDUCTION), TERM(alpha, A), TERM(beta, C), END);
  ON_HANDLE(cutensorContract, plan_for(CONTRACTION), TERM(alpha, A), DATA(input, B), TERM(beta, C), END);
  ON_HANDLE(ricciTime, stream, ARGUMENT(do_nothing, "work", 0), anything(nullptr), RESULT("microseconds"));
  ON_HANDLE(ricciFree, anything(input));
}

/* Plans what a call has described, and destroys that. */
static Argument plan_of(void *desc) {
  Argument argument = object(PLAN, "plan");
  cutensorPlan_t plan = nullptr;
  assert_success(cutensorCreatePlan(handle, &plan, desc, nullptr, 1 << 10));
  argument.right = (Word)plan;
  argument.wrong[argument.wrong_count++] = (Word)plans[CONTRACTION];
  assert_success(cutensorDestroyOperationDescriptor(desc));
  return argument;
}

static void networks(void **) {
  const int32_t modes[] = {'a'}, *const all_modes[] = {modes, modes}, *const lacking[] = {modes, nullptr};
  const void *const tensors[] = {objects[TENSOR], objects[TENSOR]}, *const mixed[] = {objects[TENSOR],
                                                                                      handle};
  const Argument count = ARGUMENT(2, "numInputs", 0, -1, RICCI_MAX_INPUTS + 1),
                 inputs = ARGUMENT(tensors, "descInputs", 0, (Word)mixed),
                 text = ARGUMENT("a,a->a", "", 0, (Word) "", (Word) "a,a->b", (Word) "a,\xff"),
                 settings = ARGUMENT(0, "goal", (Word) & (ricciNetworkOptions_t){.goal = 2});
  int32_t labels[RICCI_MAX_MODES + 2];
  int64_t extents[RICCI_MAX_MODES];
  CHECK(ricciGetEinsumExtents, text, count, inputs, RESULT("numModes"), pointer(extents, "extent"));
  CHECK(ricciGetEinsumModes, text, count,
        ARGUMENT(((uint32_t[]){1, 1}), "numModes", 0, (Word)(uint32_t[]){1, 65}), pointer(labels, "modes"),
        RESULT("total"));
  void *desc = ON_HANDLE(ricciCreateEinsum, RESULT("desc"), text, count, inputs, object(TENSOR, "descOutput"),
                         settings);
  Argument network = object(OPERATION, "desc");
  network.wrong[network.wrong_count++] = network.right;
  network.right = (Word)desc;
  ON_HANDLE(ricciFindPath, network, anything(labels), anything(nullptr));
  assert_success(cutensorDestroyOperationDescriptor(desc));

  const Argument of_two =
      plan_of(ON_HANDLE(ricciCreateNetwork, RESULT("desc"), count, inputs,
                        ARGUMENT(all_modes, "modeInputs", 0, (Word)lacking), OUTPUT(Output), settings));
  const Argument of_three = plan_of(
      OPERATION_OF(cutensorCreateContractionTrinary, INPUT(A), INPUT(B), INPUT(C), INPUT(D), OUTPUT(E)));
  const float one = 1;
  char *input = nullptr;
  assert_success(ricciAllocate(handle, 2 << 10, (void **)&input));
  char *output = input + 64;
  const void *const both[] = {input, input}, *const one_missing[] = {input, nullptr};
#define WORKSPACE pointer(output + 64, "workspace"), {.right = 1 << 10}, anything(nullptr)
  ON_HANDLE(ricciContractNetwork, of_two, pointer(&one, "alpha"),
            ARGUMENT(both, "input", 0, (Word)one_missing), pointer(&one, "beta"), DATA(output, output),
            WORKSPACE);
  ON_HANDLE(cutensorContractTrinary, of_three, TERM(alpha, A), DATA(input, B), DATA(input, C), TERM(beta, D),
            DATA(output, E), WORKSPACE);
  assert_success(ricciFree(handle, input));
  assert_success(cutensorDestroyPlan((cutensorPlan_t)of_two.right));
  assert_success(cutensorDestroyPlan((cutensorPlan_t)of_three.right));
}

static void block_sparse(void **) {
  const int32_t modes[] = {'a'};
  const int64_t vast[] = {INT64_MAX, INT64_MAX}, lowest[] = {INT64_MIN, INT64_MIN};
#define INT32S(...)                                                                                          \
  (Word)(int32_t[]) { __VA_ARGS__ }
  void *blocks = ON_HANDLE(
      cutensorCreateBlockSparseTensorDescriptor, RESULT("desc"), ARGUMENT(1, "numModes", 65, -1),
      ARGUMENT(2, "numNonZeroBlocks", -1, INT64_MAX, 1L << 32),
      ARGUMENT(INT32S(2), "numSectionsPerMode", 0, INT32S(-1)),
      ARGUMENT(((int64_t[]){2, 3}), "extent", 0, (Word)vast, (Word)lowest),
      ARGUMENT(INT32S(1, 0), "nonZeroCoordinates", 0, INT32S(0, 0), INT32S(0, 2), INT32S(INT32_MIN, 0)),
      ARGUMENT(((int64_t[]){1, 1}), "stride", (Word)vast, (Word)lowest), choice(CUDA_R_32F, "dataType"));
#define BLOCKS(letter) with_right(object(TENSOR, "desc" #letter), blocks), pointer(modes, "mode" #letter)
  const Argument plan = plan_of(OPERATION_OF(cutensorCreateBlockSparseContraction, BLOCKS(A), unary("opA"),
                                             BLOCKS(B), unary("opB"), BLOCKS(C), unary("opC"), BLOCKS(D)));
  Argument described = doomed(TENSOR, "desc", blocks);
  described.wrong[described.wrong_count++] = (Word)objects[TENSOR];
  CHECK(cutensorDestroyBlockSparseTensorDescriptor, described);

  const float one = 1;
  char *input = nullptr;
  assert_success(ricciAllocate(handle, 2 << 10, (void **)&input));
  char *output = input + 64;
#define POINTERS(memory, letter)                                                                             \
  ARGUMENT(((char *[]){memory, (memory) + 16}), #letter " is", 0, (Word)(char *[]){memory, nullptr},         \
           (Word)(char *[]){(memory) + 1, (memory) + 16})
  ON_HANDLE(cutensorBlockSparseContract, plan, pointer(&one, "alpha"), POINTERS(input, A), POINTERS(input, B),
            pointer(&one, "beta"), POINTERS(input, C), POINTERS(output, D), WORKSPACE);
  assert_success(cutensorDestroyPlan((cutensorPlan_t)plan.right));
  assert_success(ricciFree(handle, input));
}

int run_arguments(void) {
  const struct CMUnitTest arguments[] = {
      cmocka_unit_test(handles),    cmocka_unit_test(files),        cmocka_unit_test(descriptors),
      cmocka_unit_test(attributes), cmocka_unit_test(planning),     cmocka_unit_test(memory_and_execution),
      cmocka_unit_test(networks),   cmocka_unit_test(block_sparse),
  };
  return cmocka_run_group_tests(arguments, set_up, tear_down);
}
