/* Compiled as C and as C++, with and without CUDA's headers. The numbers are those that bindings rely on. */
#ifdef CUDA_FIRST
#include <cuda_runtime.h>
#endif

#include <cutensorMp.h>
#include <ricci.h>

#ifdef CUDA_LAST
#include <cuda_runtime.h>
#endif

#include <assert.h>

static_assert(sizeof(cutensorStatus_t) == 4 && sizeof(cutensorOperator_t) == 4 &&
                  sizeof(cutensorDataType_t) == 4,
              "sizes");
static_assert(CUTENSOR_STATUS_INVALID_VALUE == 7 && CUTENSOR_STATUS_NOT_SUPPORTED == 15 &&
                  CUTENSOR_STATUS_IO_ERROR == 21,
              "statuses");
static_assert(CUTENSOR_OP_IDENTITY == 1 && CUTENSOR_OP_ADD == 3 && CUTENSOR_OP_MUL == 5 &&
                  CUTENSOR_OP_CONJ == 9 && CUTENSOR_OP_EXP == 22 && CUTENSOR_OP_SOFT_SIGN == 42,
              "operators");
static_assert(CUTENSOR_R_32F == 0 && CUTENSOR_C_64F == 5 && CUTENSOR_R_16BF == 14 && CUTENSOR_R_64U == 26,
              "types");
static_assert(CUTENSOR_ALGO_DEFAULT == -1 && CUTENSOR_ALGO_DEFAULT_PATIENT == -6 &&
                  CUTENSOR_WORKSPACE_DEFAULT == 2,
              "preferences");
static_assert(CUTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE == 6 && CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK == 4,
              "attributes");

/* From C++, this links only if the names have C linkage. */
int main(void) {
  cudaStream_t stream = NULL;
  cutensorComputeDescriptor_t compute = CUTENSOR_COMPUTE_DESC_32F;
  cutensorStatus_t status = cutensorPermute(NULL, NULL, NULL, NULL, NULL, stream);
  return compute && status == CUTENSOR_STATUS_INVALID_VALUE && *ricciGetLastError() ? 0 : 1;
}
