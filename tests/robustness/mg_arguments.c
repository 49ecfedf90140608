/* Every function of libcutensorMg, with each argument in turn wrong and the others right. */
#include <cutensorMg.h>

#include "robustness/distributed.h"

enum { HANDLE, TENSOR, COPY, COPY_PLAN, PRODUCT, FIND, PRODUCT_PLAN, CORE_HANDLE, OBJECT_COUNT };
enum { WORKSPACE_BYTES = 1 << 14 };

/* One that has not been made yet is the core library's handle. */
static void *objects[OBJECT_COUNT];

static Argument optional(int kind, const char *name) { return one_of(objects, OBJECT_COUNT, kind, name); }
static Argument object(int kind, const char *name) { return or_null(optional(kind, name)); }

#define ON_HANDLE(function, ...) CHECK(function, object(HANDLE, "handle"), __VA_ARGS__)

/* The tensor is on the host, so every workspace is needed. */
static void describe(void) {
  objects[HANDLE] = CHECK(cutensorMgCreate, RESULT("handle"), ARGUMENT(1, "numDevices", 0, -1, UNKNOWN),
                          ARGUMENT(INT32S(0), "devices", 0, INT32S(-1), INT32S(INT32_MIN)));
  objects[TENSOR] =
      ON_HANDLE(cutensorMgCreateTensorDescriptor, RESULT("desc"), LAYOUT_ARGUMENTS,
                ARGUMENT(INT32S(1), "deviceCount", INT32S(0), INT32S(-1), INT32S(INT32_MAX)),
                ARGUMENT(1, "numDevices", 0, -1),
                ARGUMENT(INT32S(CUTENSOR_MG_DEVICE_HOST), "devices", 0, INT32S(-3), INT32S(INT32_MAX)),
                choice(CUDA_R_32F, "dataType"));
#define OPERAND(name) object(TENSOR, "desc" #name), pointer(&(int32_t){'a'}, "modes" #name)
  objects[COPY] = ON_HANDLE(cutensorMgCreateCopyDescriptor, RESULT("desc"), OPERAND(Dst), OPERAND(Src));
  objects[PRODUCT] = ON_HANDLE(cutensorMgCreateContractionDescriptor, RESULT("desc"), OPERAND(A), OPERAND(B),
                               OPERAND(C), OPERAND(D), choice(CUTENSOR_COMPUTE_32F, "compute"));
  objects[FIND] =
      ON_HANDLE(cutensorMgCreateContractionFind, RESULT("find"), choice(CUTENSORMG_ALGO_DEFAULT, "algo"));
}

static void plan(void) {
  int64_t advice = 0;
#define ADVICE pointer(&advice, "deviceWorkspaceSize"), RESULT("hostWorkspaceSize")
#define LIMITS                                                                                               \
  ARGUMENT(INT64S(WORKSPACE_BYTES), "orkspace", 0, INT64S(-1)),                                              \
      ARGUMENT(WORKSPACE_BYTES, "orkspace", -1, INT64_MIN)
  ON_HANDLE(cutensorMgCopyGetWorkspace, object(COPY, "desc"), ADVICE);
  ON_HANDLE(cutensorMgContractionGetWorkspace, object(PRODUCT, "desc"), optional(FIND, "find"),
            choice(CUTENSOR_WORKSPACE_MIN, "preference"), ADVICE);
  objects[COPY_PLAN] = ON_HANDLE(cutensorMgCreateCopyPlan, RESULT("plan"), object(COPY, "desc"), LIMITS);
  objects[PRODUCT_PLAN] = ON_HANDLE(cutensorMgCreateContractionPlan, RESULT("plan"), object(PRODUCT, "desc"),
                                    optional(FIND, "find"), LIMITS);
}

static void execute(void) {
  static char workspace[2][WORKSPACE_BYTES];
  float input[4] = {}, output[4] = {};
  const float one = 1;
#define SHARDS(memory, name)                                                                                 \
  ARGUMENT((void *[]){memory}, "ptr" #name, 0, (Word)(void *[]){nullptr},                                    \
           (Word)(void *[]){(char *)(memory) + 1})
  const Argument on_device = anything((const void *)(void *[]){workspace[0]}),
                 on_host = anything(workspace[1]);
  ON_HANDLE(cutensorMgCopy, object(COPY_PLAN, "plan"), SHARDS(output, Dst), SHARDS(input, Src), on_device,
            on_host, anything(nullptr));
  ON_HANDLE(cutensorMgContraction, object(PRODUCT_PLAN, "plan"), pointer(&one, "alpha"), SHARDS(input, A),
            SHARDS(input, B), pointer(&one, "beta"), SHARDS(input, C), SHARDS(output, D),
            ARGUMENT(on_device.right, "deviceWorkspace", 0, (Word)(void *[]){nullptr}), on_host,
            anything(nullptr));
}

#define DESTROY(function, kind, name) (CHECK(function, optional(kind, name)), objects[kind] = handle)

void each_argument_of_mg_is_checked(void **) {
  for (int i = 0; i < OBJECT_COUNT; i++) objects[i] = handle;
  describe();
  plan();
  execute();
  DESTROY(cutensorMgDestroyContractionPlan, PRODUCT_PLAN, "plan");
  DESTROY(cutensorMgDestroyContractionFind, FIND, "find");
  DESTROY(cutensorMgDestroyContractionDescriptor, PRODUCT, "desc");
  DESTROY(cutensorMgDestroyCopyPlan, COPY_PLAN, "plan");
  DESTROY(cutensorMgDestroyCopyDescriptor, COPY, "desc");
  DESTROY(cutensorMgDestroyTensorDescriptor, TENSOR, "desc");
  DESTROY(cutensorMgDestroy, HANDLE, "handle");
}
