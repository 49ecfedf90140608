#include "cuda/blas/matmul.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/library.h"
#include "base/log.h"
#include "cuda/context.h"
#include "cuda/driver.h"
#include "cuda/launch.h"

#define LT_FUNCTIONS(X)                                                                                      \
  X(cublasLtCreate)                                                                                          \
  X(cublasLtMatmulDescCreate)                                                                                \
  X(cublasLtMatmulDescSetAttribute)                                                                          \
  X(cublasLtMatmulDescDestroy)                                                                               \
  X(cublasLtMatrixLayoutCreate)                                                                              \
  X(cublasLtMatrixLayoutSetAttribute)                                                                        \
  X(cublasLtMatrixLayoutDestroy)                                                                             \
  X(cublasLtMatmulPreferenceCreate)                                                                          \
  X(cublasLtMatmulPreferenceSetAttribute)                                                                    \
  X(cublasLtMatmulPreferenceDestroy)                                                                         \
  X(cublasLtMatmulAlgoGetHeuristic)                                                                          \
  X(cublasLtMatmul)

static struct {
  LT_FUNCTIONS(LIBRARY_MEMBER)
  bool loaded;
} lt;

/* Gives whether the call succeeded. */
#define LT(name, ...) (lt.name(__VA_ARGS__) == LT_SUCCESS)

static const cudaDataType_t data_types[] = {[DTYPE_F16] = CUDA_R_16F,
                                            [DTYPE_BF16] = CUDA_R_16BF,
                                            [DTYPE_F32] = CUDA_R_32F,
                                            [DTYPE_F64] = CUDA_R_64F,
                                            [DTYPE_C64] = CUDA_C_64F};

static void load(void) {
#define LT_FUNCTION(name) {#name, (void **)&lt.name},
  const LibraryFunction functions[] = {LT_FUNCTIONS(LT_FUNCTION)};
  void *library = library_open((const char *[]){"libcublasLt.so.13", "libcublasLt.so.12", nullptr});
  lt.loaded = library && !library_find(library, functions, COUNT_OF(functions));
  if (!lt.loaded) LOG(LOG_HINT, "libcublasLt is not there; large matrix products would be faster with it");
}

bool matmul_is_available(Dtype type) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (variable_is("RICCI_DISABLE_CUBLAS", 1)) return false;
  if (dtype_has_doubles(type) && variable_is("CUBLAS_EMULATE_DOUBLE_PRECISION", 1)) return false;
  pthread_once(&once, load);
  return lt.loaded;
}

/* One for each GPU, which all threads share. It is never destroyed, as that would wait for the device. */
static LtHandle *shared_handle(int ordinal) {
  static LtHandle *handles[MAX_GPUS];
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  LtHandle *handle = handles[ordinal];
  if (!handle && LT(cublasLtCreate, &handle)) handles[ordinal] = handle;
  handle = handles[ordinal];
  pthread_mutex_unlock(&lock);
  return handle;
}

static bool create_product(const Gemm *gemm, LtProduct **product) {
  const LtCompute compute = dtype_has_doubles(gemm->type) ? LT_COMPUTE_64F
                            : dtype_is_half(gemm->type)   ? LT_COMPUTE_32F
                                                          : LT_COMPUTE_TF32;
  bool made = LT(cublasLtMatmulDescCreate, product, compute, (int)data_types[gemm->arithmetic]);
  for (int x = OPERAND_A; made && x <= OPERAND_B; x++) {
    const Matrix *matrix = &gemm->matrix[x];
    const int32_t op = matrix->conjugated   ? LT_CONJUGATE_TRANSPOSED
                       : matrix->transposed ? LT_TRANSPOSED
                                            : LT_AS_STORED;
    made = LT(cublasLtMatmulDescSetAttribute, *product, LT_PRODUCT_OPERATOR_A + x, &op, sizeof op);
  }
  return made;
}

static bool create_layout(const Gemm *gemm, int operand, LtLayout **layout) {
  const Matrix *matrix = &gemm->matrix[operand];
  const int32_t count = (int32_t)gemm->batch.extent;
  const int64_t stride = gemm->batch.stride[operand];
  return LT(cublasLtMatrixLayoutCreate, layout, (int)data_types[gemm->type], (uint64_t)matrix->rows,
            (uint64_t)matrix->columns, matrix->column_stride) &&
         LT(cublasLtMatrixLayoutSetAttribute, *layout, LT_LAYOUT_BATCH_COUNT, &count, sizeof count) &&
         LT(cublasLtMatrixLayoutSetAttribute, *layout, LT_LAYOUT_BATCH_STRIDE, &stride, sizeof stride);
}

/* A sum that is not split is rounded once, and has the same bits on every run. */
static bool create_preference(uint64_t workspace_bytes, LtPreference **preference) {
  const uint32_t split_sums = 0, alignment = GEMM_ALIGNMENT;
  const uint64_t methods = ~(LT_METHOD_INTEGER_PRODUCTS | LT_METHOD_HALF_SUMS | LT_METHOD_THREE_PRODUCTS);
#define PREFER(attribute, value)                                                                             \
  LT(cublasLtMatmulPreferenceSetAttribute, *preference, attribute, &(value), sizeof(value))
  bool made = LT(cublasLtMatmulPreferenceCreate, preference) &&
              PREFER(LT_PREFER_WORKSPACE_BYTES, workspace_bytes) &&
              PREFER(LT_PREFER_SPLIT_SUMS, split_sums) && PREFER(LT_PREFER_METHODS, methods);
  for (int x = 0; made && x < OPERAND_COUNT; x++) made = PREFER(LT_PREFER_ALIGNMENT_A + x, alignment);
  return made;
}

static bool choose_algorithm(const Matmul *matmul, LtPreference *preference, OperandIndex addend,
                             LtAlgorithm *algorithm) {
  LtLayout *const *layout = matmul->layout;
  LtSuggestion best = {};
  int count = 0;
  const bool asked = LT(cublasLtMatmulAlgoGetHeuristic, matmul->handle, matmul->product, layout[OPERAND_A],
                        layout[OPERAND_B], layout[addend], layout[OPERAND_D], preference, 1, &best, &count);
  *algorithm = best.algorithm;
  return asked && count == 1 && best.state == LT_SUCCESS;
}

static Status prepare(void *argument) {
  Matmul *matmul = argument;
  LtPreference *preference = nullptr;
  matmul->handle = shared_handle(matmul->device->ordinal);
  bool made = matmul->handle && create_product(&matmul->gemm, &matmul->product);
  for (int x = 0; made && x < OPERAND_COUNT; x++) made = create_layout(&matmul->gemm, x, &matmul->layout[x]);
  made = made && create_preference(matmul->workspace_bytes, &preference) &&
         choose_algorithm(matmul, preference, OPERAND_C, &matmul->with_c) &&
         choose_algorithm(matmul, preference, OPERAND_D, &matmul->without_c);
  if (preference) lt.cublasLtMatmulPreferenceDestroy(preference);
  return made ? CUTENSOR_STATUS_SUCCESS : CUTENSOR_STATUS_NOT_SUPPORTED;
}

bool matmul_prepare(Matmul *matmul) {
  bool borrowed = false;
  if (context_enter(matmul->device, &borrowed) != CUTENSOR_STATUS_SUCCESS) return false;
  const Status status = context_call_beside_captures(prepare, matmul);
  context_leave(borrowed);
  return status == CUTENSOR_STATUS_SUCCESS;
}

void matmul_release(Matmul *matmul) {
  if (matmul->product) lt.cublasLtMatmulDescDestroy(matmul->product);
  for (int x = 0; x < OPERAND_COUNT; x++)
    if (matmul->layout[x]) lt.cublasLtMatrixLayoutDestroy(matmul->layout[x]);
}

typedef union {
  float narrow;
  alignas(16) double wide[2];
} LtScalar;

static LtScalar scalar_for(Dtype type, Scalar value) {
  if (dtype_has_doubles(type)) return (LtScalar){.wide = {value.re, value.im}};
  return (LtScalar){.narrow = (float)value.re};
}

static LtStatus enqueue(const Matmul *matmul, const Invocation *call, int64_t index) {
  const Gemm *gemm = &matmul->gemm;
  const bool adds = call->input[OPERAND_C];
  const OperandIndex addend = adds ? OPERAND_C : OPERAND_D;
  const char *pointer[OPERAND_COUNT] = {call->input[gemm->swapped ? OPERAND_B : OPERAND_A],
                                        call->input[gemm->swapped ? OPERAND_A : OPERAND_B],
                                        call->input[OPERAND_C], call->output};
  for (int x = 0; x < OPERAND_COUNT; x++)
    if (pointer[x]) pointer[x] += index * gemm->calls.stride[x] * dtype_bytes(gemm->type);
  const LtScalar alpha = scalar_for(gemm->type, call->scalar[OPERAND_A]);
  const LtScalar beta = scalar_for(gemm->type, adds ? call->scalar[OPERAND_C] : (Scalar){});
  LtLayout *const *layout = matmul->layout;
  return lt.cublasLtMatmul(matmul->handle, matmul->product, &alpha, pointer[OPERAND_A], layout[OPERAND_A],
                           pointer[OPERAND_B], layout[OPERAND_B], &beta, pointer[addend], layout[addend],
                           (void *)pointer[OPERAND_D], layout[OPERAND_D],
                           adds ? &matmul->with_c : &matmul->without_c, call->workspace,
                           matmul->workspace_bytes, call->stream);
}

Status matmul_run(const Matmul *matmul, const Invocation *call) {
  if (gpu_is_rehearsing()) return CUTENSOR_STATUS_SUCCESS;
  bool borrowed = false;
  TRY(context_enter_to_execute(matmul->device, &borrowed));
  LtStatus result = LT_SUCCESS;
  for (int64_t i = 0; result == LT_SUCCESS && i < matmul->gemm.calls.extent; i++)
    result = enqueue(matmul, call, i);
  context_leave(borrowed);
  if (result == LT_SUCCESS) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_CUBLAS_ERROR,
              "cublasLtMatmul failed with status %d; set RICCI_DISABLE_CUBLAS=1 to do without it",
              (int)result);
}
