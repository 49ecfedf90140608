/* A mock cuBLASLt. It refuses what the real one documents as wrong, and any preference that would let the
 * real one round twice, reorder its sums or leave plain arithmetic. */
#include "cublaslt.h"
#include "card.h"

#include <complex.h>
#include <stdlib.h>
#include <string.h>

#include "support/element.h"

#pragma GCC visibility push(default)
#include "cuda/blas/cublaslt_api.h"
MockBlas mock_blas;
#pragma GCC visibility pop

enum { ATTRIBUTE_COUNT = 13, LEAST_ALIGNMENT = 16 };

/* Every kind of descriptor keeps its attributes by their numbers. */
struct LtProduct {
  int64_t attribute[ATTRIBUTE_COUNT];
  LtCompute compute;
  Type scalar_type;
};
struct LtLayout {
  int64_t attribute[ATTRIBUTE_COUNT];
  Type type;
  int64_t rows, columns, column_stride;
};
struct LtPreference {
  int64_t attribute[ATTRIBUTE_COUNT];
};

static Type type_of(int public_type) {
  Type type = 0;
  while (type < TYPE_COUNT && (int)type_facts[type].public_type != public_type) type++;
  return type;
}

static void *copy_of(const void *value, size_t bytes) {
  void *copy = malloc(bytes);
  if (!copy) abort();
  mock_blas.descriptors++;
  return memcpy(copy, value, bytes);
}

static LtStatus destroy(void *descriptor) {
  mock_blas.descriptors--;
  free(descriptor);
  return LT_SUCCESS;
}

static LtStatus set(int64_t *attributes, int attribute, const void *value, size_t bytes, bool is_wide) {
  if (attribute >= ATTRIBUTE_COUNT || bytes != (is_wide ? 8 : 4)) return LT_INVALID_VALUE;
  attributes[attribute] = is_wide ? *(const int64_t *)value : *(const int32_t *)value;
  return LT_SUCCESS;
}

LtStatus cublasLtCreate(LtHandle **handle) {
  *handle = (LtHandle *)&mock_blas;
  return LT_SUCCESS;
}

LtStatus cublasLtMatmulDescCreate(LtProduct **product, LtCompute compute, int scalar_type) {
  *product = copy_of(&(LtProduct){{}, compute, type_of(scalar_type)}, sizeof **product);
  return LT_SUCCESS;
}

LtStatus cublasLtMatrixLayoutCreate(LtLayout **layout, int type, uint64_t rows, uint64_t columns,
                                    int64_t column_stride) {
  if (column_stride < (int64_t)rows) return LT_INVALID_VALUE;
  const LtLayout made = {{[LT_LAYOUT_BATCH_COUNT] = 1}, type_of(type), rows, columns, column_stride};
  *layout = copy_of(&made, sizeof made);
  return LT_SUCCESS;
}

LtStatus cublasLtMatmulPreferenceCreate(LtPreference **preference) {
  LtPreference made = {{[LT_PREFER_SPLIT_SUMS] = 7, [LT_PREFER_METHODS] = -1}};
  for (int x = 0; x < 4; x++) made.attribute[LT_PREFER_ALIGNMENT_A + x] = 256;
  *preference = copy_of(&made, sizeof made);
  return LT_SUCCESS;
}

LtStatus cublasLtMatmulDescSetAttribute(LtProduct *product, int attribute, const void *value, size_t bytes) {
  return set(product->attribute, attribute, value, bytes, false);
}

LtStatus cublasLtMatrixLayoutSetAttribute(LtLayout *layout, int attribute, const void *value, size_t bytes) {
  return set(layout->attribute, attribute, value, bytes, attribute == LT_LAYOUT_BATCH_STRIDE);
}

LtStatus cublasLtMatmulPreferenceSetAttribute(LtPreference *preference, int attribute, const void *value,
                                              size_t bytes) {
  return set(preference->attribute, attribute, value, bytes,
             attribute == LT_PREFER_WORKSPACE_BYTES || attribute == LT_PREFER_METHODS);
}

LtStatus cublasLtMatmulDescDestroy(LtProduct *product) { return destroy(product); }
LtStatus cublasLtMatrixLayoutDestroy(LtLayout *layout) { return destroy(layout); }
LtStatus cublasLtMatmulPreferenceDestroy(LtPreference *preference) { return destroy(preference); }

static int64_t rows_of(const LtLayout *layout, int64_t op) { return op ? layout->columns : layout->rows; }
static int64_t columns_of(const LtLayout *layout, int64_t op) { return rows_of(layout, !op); }

static bool fit_together(const LtProduct *product, const LtLayout *a, const LtLayout *b, const LtLayout *c,
                         const LtLayout *d) {
  const int64_t op_a = product->attribute[LT_PRODUCT_OPERATOR_A];
  const int64_t op_b = product->attribute[LT_PRODUCT_OPERATOR_B];
  const bool is_half = d->type == F16 || d->type == BF16;
  const LtCompute compute = is_double(d->type) ? LT_COMPUTE_64F : is_half ? LT_COMPUTE_32F : LT_COMPUTE_TF32;
  bool fit = product->compute == compute && product->scalar_type == (is_half ? F32 : d->type);
  const LtLayout *const inputs[] = {a, b, c};
  for (int i = 0; i < 3; i++)
    fit &= inputs[i]->type == d->type &&
           inputs[i]->attribute[LT_LAYOUT_BATCH_COUNT] == d->attribute[LT_LAYOUT_BATCH_COUNT];
  return fit && rows_of(a, op_a) == d->rows && columns_of(a, op_a) == rows_of(b, op_b) &&
         columns_of(b, op_b) == d->columns && c->rows == d->rows && c->columns == d->columns;
}

/* An algorithm is the workspace that it needs, and the column stride of the C that it was chosen for. */
LtStatus cublasLtMatmulAlgoGetHeuristic(LtHandle *handle, LtProduct *product, LtLayout *a, LtLayout *b,
                                        LtLayout *c, LtLayout *d, LtPreference *preference, int wanted,
                                        LtSuggestion *suggestions, int *count) {
  const int64_t *preferred = preference->attribute;
  const uint64_t barred = LT_METHOD_INTEGER_PRODUCTS | LT_METHOD_HALF_SUMS | LT_METHOD_THREE_PRODUCTS;
  bool safe = !preferred[LT_PREFER_SPLIT_SUMS] && !(preferred[LT_PREFER_METHODS] & barred);
  for (int x = 0; x < 4; x++) safe &= preferred[LT_PREFER_ALIGNMENT_A + x] == LEAST_ALIGNMENT;
  if (!handle || wanted < 1 || !safe || !fit_together(product, a, b, c, d)) return LT_INVALID_VALUE;
  if (mock_blas.declines) return LT_NOT_SUPPORTED;
  *suggestions = (LtSuggestion){.algorithm = {{preferred[LT_PREFER_WORKSPACE_BYTES], c->column_stride}}};
  *count = 1;
  return LT_SUCCESS;
}

static char *element_at(const void *base, const LtLayout *layout, int64_t batch, int64_t row,
                        int64_t column) {
  const int64_t index =
      batch * layout->attribute[LT_LAYOUT_BATCH_STRIDE] + row + column * layout->column_stride;
  return (char *)base + index * type_facts[layout->type].bytes;
}

static double complex load(Type type, const void *element) {
  const Value value = value_load(type, element);
  return __builtin_complex((double)value.re, (double)value.im);
}

/* A factor with its sum contiguous. The caller frees it. */
static double complex *gather(const void *base, const LtLayout *layout, int64_t batch, int64_t op,
                              bool is_left) {
  const bool by_rows = is_left == (op == LT_AS_STORED);
  double complex *lines = calloc((size_t)(layout->rows * layout->columns), sizeof *lines);
  if (!lines) abort();
  for (int64_t column = 0; column < layout->columns; column++)
    for (int64_t row = 0; row < layout->rows; row++) {
      const double complex value = load(layout->type, element_at(base, layout, batch, row, column));
      lines[by_rows ? row * layout->columns + column : column * layout->rows + row] =
          op == LT_CONJUGATE_TRANSPOSED ? conj(value) : value;
    }
  return lines;
}

static double complex dot(const double complex *x, const double complex *y, int64_t count) {
  double complex sum = 0;
  for (int64_t i = 0; i < count; i++) sum += x[i] * y[i];
  return sum;
}

LtStatus cublasLtMatmul(LtHandle *handle, LtProduct *product, const void *alpha, const void *a,
                        LtLayout *a_layout, const void *b, LtLayout *b_layout, const void *beta,
                        const void *c, LtLayout *c_layout, void *d, LtLayout *d_layout,
                        const LtAlgorithm *algorithm, void *workspace, size_t workspace_bytes, void *stream) {
  cuStreamSynchronize(stream);
  if (!handle || !a || !b || !c || !d || !fit_together(product, a_layout, b_layout, c_layout, d_layout) ||
      ((uintptr_t)a | (uintptr_t)b | (uintptr_t)c | (uintptr_t)d) % LEAST_ALIGNMENT ||
      (uintptr_t)workspace % 256 || workspace_bytes < algorithm->data[0] ||
      c_layout->column_stride != (int64_t)algorithm->data[1] ||
      (c == d && c_layout->column_stride != d_layout->column_stride))
    return LT_INVALID_VALUE;
  if (mock_blas.declines) return LT_NOT_SUPPORTED;
  mock_blas.products++;
  const char *mode = getenv("RICCI_EMULATOR_MODE");
  if (mode && strcmp(mode, "dry") == 0) return LT_SUCCESS;
  if (workspace_bytes) memset(workspace, POISON, workspace_bytes);

  const int64_t *op = &product->attribute[LT_PRODUCT_OPERATOR_A], depth = columns_of(a_layout, op[0]);
  const double complex scale = load(product->scalar_type, alpha), c_scale = load(product->scalar_type, beta);
  for (int64_t batch = 0; batch < d_layout->attribute[LT_LAYOUT_BATCH_COUNT]; batch++) {
    double complex *left = gather(a, a_layout, batch, op[0], true);
    double complex *right = gather(b, b_layout, batch, op[1], false);
    for (int64_t n = 0; n < d_layout->columns; n++)
      for (int64_t m = 0; m < d_layout->rows; m++) {
        double complex sum = scale * dot(left + m * depth, right + n * depth, depth);
        if (c_scale != 0) sum += c_scale * load(c_layout->type, element_at(c, c_layout, batch, m, n));
        value_store(d_layout->type, element_at(d, d_layout, batch, m, n), (Value){{creal(sum), cimag(sum)}});
      }
    free(left);
    free(right);
  }
  return LT_SUCCESS;
}
