/* Every function of libcutensorMp that needs no NCCL, with each argument in turn wrong and the others right.
 */
#include "robustness/distributed.h"
#include "robustness/spread.h"

enum { HANDLE, TENSOR, OPERATION, PREFERENCE, PLAN, CORE_HANDLE, OBJECT_COUNT };
enum { WORKSPACE_BYTES = 1 << 14 };

/* One that is not there is the core library's handle. */
static void *objects[OBJECT_COUNT];

static Argument optional(int kind, const char *name) { return one_of(objects, OBJECT_COUNT, kind, name); }
static Argument object(int kind, const char *name) { return or_null(optional(kind, name)); }

#define ON_HANDLE(function, ...) CHECK(function, object(HANDLE, "handle"), __VA_ARGS__)
#define DESTROY(function, kind, name) (CHECK(function, optional(kind, name)), objects[kind] = handle)

static void describe(void) {
  ricciMpTransport_t mute = lone_rank, outside = lone_rank, nobody = lone_rank;
  mute.exchange = nullptr;
  outside.rank = 1;
  nobody.size = 0;
  objects[HANDLE] = CHECK(ricciMpCreateForModel, RESULT("handle"), ARGUMENT("h100", "", 0, (Word) "k80"),
                          ARGUMENT(2, "ranks", 0, -1, INT32_MAX));
  DESTROY(cutensorMpDestroy, HANDLE, "handle");
  objects[HANDLE] = CHECK(ricciMpCreate, RESULT("handle"),
                          ARGUMENT(&lone_rank, "", 0, (Word)&mute, (Word)&outside, (Word)&nobody),
                          ARGUMENT(0, "device", (Word) "abacus"), anything(nullptr));
  CHECK(cutensorMpClearOperationCache, object(HANDLE, "handle"));
  objects[TENSOR] = ON_HANDLE(
      cutensorMpCreateTensorDescriptor, RESULT("desc"), LAYOUT_ARGUMENTS,
      ARGUMENT(INT64S(1), "nranksPerMode", INT64S(0), INT64S(-1), INT64S(INT64_MAX), INT64S((1L << 32) + 1)),
      ARGUMENT(1, "nranks", 0, -1), ARGUMENT(INT32S(0), "ranks", INT32S(-1), INT32S(1)),
      choice(CUDA_R_32F, "dataType"));
  ON_HANDLE(cutensorMpTensorDescriptorGetAttribute, object(TENSOR, "desc"), choice(0, "attribute"),
            RESULT("buf"), ARGUMENT(4, "sizeInBytes", 0, 3));
  objects[PREFERENCE] =
      ON_HANDLE(cutensorMpCreatePlanPreference, RESULT("pref"), choice(CUTENSORMP_ALGO_DEFAULT, "algo"),
                {.right = WORKSPACE_BYTES}, {.right = -1});
}

/* Replaces the plan with one for that operation. */
static Argument plan_of(void *operation) {
  if (objects[PLAN] != handle) DESTROY(cutensorMpDestroyPlan, PLAN, "plan");
  objects[OPERATION] = operation;
  objects[PLAN] = ON_HANDLE(cutensorMpCreatePlan, RESULT("plan"), object(OPERATION, "desc"),
                            optional(PREFERENCE, "pref"));
  DESTROY(cutensorMpDestroyOperationDescriptor, OPERATION, "desc");
  ON_HANDLE(cutensorMpPlanGetAttribute, object(PLAN, "plan"), choice(0, "attribute"), RESULT("buf"),
            ARGUMENT(8, "sizeInBytes", 0, 7));
  ON_HANDLE(cutensorMpSetStream, object(PLAN, "plan"), anything(nullptr));
  CHECK(ricciMpDescribePlan, object(PLAN, "plan"), RESULT("buffer"), {.right = sizeof result},
        anything(nullptr));
  return object(PLAN, "plan");
}

static void plan_and_execute(void) {
  static char workspace[WORKSPACE_BYTES];
  float input[4] = {}, output[4] = {};
  const float one = 1;
#define OPERAND(name) object(TENSOR, "desc" #name), pointer(&(int32_t){'a'}, "modes" #name)
#define INPUT(name) OPERAND(name), unary("op" #name)
#define GROUPS                                                                                               \
  ARGUMENT(1, "numGroups", 0, -1, 2), ARGUMENT(INT32S(0), "groupModeIndices", 0, INT32S(-1), INT32S(1)),     \
      ARGUMENT(INT64S(1), "groupSize", 0, INT64S(-1), INT64S(2), INT64S(INT64_MAX))
#define DATA(memory, name) ARGUMENT(memory, #name " is", 0, (Word)(memory) + 1)
#define WORKSPACES anything(workspace), anything(nullptr)
  Argument plan = plan_of(ON_HANDLE(cutensorMpCreateContraction, RESULT("desc"), INPUT(A), INPUT(B), INPUT(C),
                                    OPERAND(D), ARGUMENT(0, "descCompute", (Word)handle)));
  ON_HANDLE(cutensorMpContract, plan, pointer(&one, "alpha"), DATA(input, A), DATA(input, B),
            pointer(&one, "beta"), DATA(input, C), DATA(output, D), WORKSPACES);
  plan = plan_of(ON_HANDLE(cutensorMpCreateRedistribution, RESULT("desc"), OPERAND(Dst), OPERAND(Src)));
  ON_HANDLE(cutensorMpRedistribute, plan, DATA(output, dst), DATA(input, src), WORKSPACES);
  plan = plan_of(ON_HANDLE(cutensorMpCreateUnfolding, RESULT("desc"), object(TENSOR, "descSrc"), GROUPS,
                           object(TENSOR, "descDst")));
  ON_HANDLE(cutensorMpUnfold, plan, DATA(input, src), DATA(output, dst), WORKSPACES);
  plan = plan_of(ON_HANDLE(cutensorMpCreateFolding, RESULT("desc"), object(TENSOR, "descSrc"),
                           object(TENSOR, "descDst"), GROUPS));
  ON_HANDLE(cutensorMpFold, plan, DATA(input, src), DATA(output, dst), WORKSPACES);
}

void each_argument_of_mp_is_checked(void **) {
  for (int i = 0; i < OBJECT_COUNT; i++) objects[i] = handle;
  describe();
  plan_and_execute();
  DESTROY(cutensorMpDestroyPlan, PLAN, "plan");
  DESTROY(cutensorMpDestroyPlanPreference, PREFERENCE, "pref");
  DESTROY(cutensorMpDestroyTensorDescriptor, TENSOR, "desc");
  DESTROY(cutensorMpDestroy, HANDLE, "handle");
}
