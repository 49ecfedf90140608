#include "support/case.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/operators.h"

const char *const kind_names[KIND_COUNT] = {"permutation", "binary", "trinary", "reduction", "contraction"};

void *allocate(int64_t count, size_t bytes) {
  void *memory = calloc((size_t)count + 1, bytes);
  if (memory) return memory;
  fputs("The tests ran out of memory\n", stderr);
  exit(EXIT_FAILURE);
}

void tensor_pack(Tensor *tensor, bool row_major) {
  int64_t stride = 1;
  for (int i = 0; i < tensor->rank; i++) {
    int axis = row_major ? tensor->rank - 1 - i : i;
    tensor->stride[axis] = stride;
    stride *= tensor->extent[axis] > 0 ? tensor->extent[axis] : 1;
  }
  tensor->null_strides = false;
}

void case_make_row_major(Case *problem) {
  for (int i = 0; i < TENSOR_COUNT; i++) tensor_pack(&problem->tensor[i], true);
}

int64_t tensor_elements(const Tensor *tensor) {
  int64_t elements = 1;
  for (int i = 0; i < tensor->rank; i++) elements *= tensor->extent[i];
  return elements;
}

int64_t *tensor_offsets(const Tensor *tensor) {
  int64_t elements = tensor_elements(tensor), known = 1;
  int64_t *offsets = allocate(elements, sizeof *offsets);
  for (int axis = 0; axis < tensor->rank && elements > 0; known *= tensor->extent[axis++])
    for (int64_t i = known; i < known * tensor->extent[axis]; i++)
      offsets[i] = offsets[i - known] + tensor->stride[axis];
  return offsets;
}

int64_t tensor_stride_of(const Tensor *tensor, int32_t label) {
  int64_t stride = 0;
  for (int i = 0; i < tensor->rank; i++)
    if (tensor->label[i] == label && tensor->extent[i] != 1) stride += tensor->stride[i];
  return stride;
}

bool tensor_has_label(const Tensor *tensor, int32_t label) {
  for (int i = 0; i < tensor->rank; i++)
    if (tensor->label[i] == label) return true;
  return false;
}

Tensor case_folded_modes(const Case *problem) {
  Tensor folded = {};
  for (const Tensor *input = problem->tensor; input < problem->tensor + C; input++)
    for (int i = 0; i < input->rank; i++) {
      int32_t label = input->label[i];
      if (input->extent[i] == 1 || tensor_has_label(&problem->tensor[D], label) ||
          tensor_has_label(&folded, label))
        continue;
      folded.label[folded.rank] = label;
      folded.extent[folded.rank++] = input->extent[i];
    }
  return folded;
}

int64_t case_repeats(const Case *problem) {
  Tensor folded = case_folded_modes(problem);
  int64_t repeats = 1;
  for (int i = 0; i < folded.rank; i++)
    if (!tensor_stride_of(&problem->tensor[A], folded.label[i]) &&
        !tensor_stride_of(&problem->tensor[B], folded.label[i]))
      repeats *= folded.extent[i];
  return repeats;
}

Tensor tensor_of(Type type, const char *labels, const char *extents) {
  Tensor tensor = {.type = type, .unary = CUTENSOR_OP_IDENTITY, .rank = (int)strcspn(labels, ",-")};
  for (int i = 0; i < tensor.rank; i++) {
    tensor.label[i] = (unsigned char)labels[i];
    tensor.extent[i] = strtoll(strchr(extents, labels[i]) + strlen("i="), nullptr, 10);
  }
  tensor_pack(&tensor, false);
  return tensor;
}

Case case_of(Kind kind, Type type, const char *modes, const char *extents) {
  Case problem = {
      .kind = kind, .inner = CUTENSOR_OP_ADD, .outer = CUTENSOR_OP_ADD, .workspace_limit = UINT64_MAX};
  problem.tensor[A] = tensor_of(type, modes, extents);
  problem.tensor[B] = tensor_of(type, case_has(&problem, B) ? strchr(modes, ',') + 1 : "", extents);
  problem.tensor[C] = problem.tensor[D] = tensor_of(type, strchr(modes, '>') + 1, extents);
  problem.scalar[A] = problem.scalar[B] = value_of(type, 1);
  problem.scalar[C] = value_of(type, !case_folds(&problem));
  return problem;
}

bool case_has(const Case *problem, TensorIndex index) {
  if (index == B) return problem->kind == TRINARY || problem->kind == CONTRACTION;
  return index != C || problem->kind != PERMUTATION;
}

bool case_reads(const Case *problem, TensorIndex index) {
  Value scalar = problem->scalar[index == B && problem->kind == CONTRACTION ? A : index];
  return case_has(problem, index) && !value_is(case_scalar_type(problem), scalar, 0);
}

bool case_folds(const Case *problem) { return problem->kind == REDUCTION || problem->kind == CONTRACTION; }

static bool has_double_data(const Case *problem) {
  for (TensorIndex i = A; i <= D; i++)
    if (case_has(problem, i) && is_double(problem->tensor[i].type)) return true;
  return false;
}

static bool asks_for_double(const Case *problem) {
  return problem->compute == COMPUTE_NULL ? has_double_data(problem) : problem->compute >= COMPUTE_64F;
}

Type case_scalar_type(const Case *problem) {
  Type output = problem->tensor[D].type;
  if (is_integer(output)) return output == I8 ? I32 : output == U8 ? U32 : output;
  if (case_folds(problem)) return output == F16 || output == BF16 ? F32 : output;
  if (is_complex(output)) return asks_for_double(problem) ? C64 : C32;
  if (problem->compute == COMPUTE_16F) return F16;
  if (problem->compute == COMPUTE_16BF) return BF16;
  return asks_for_double(problem) ? F64 : F32;
}

double case_roundoff(const Case *problem) {
  return type_facts[has_double_data(problem) || asks_for_double(problem) ? F64 : F32].roundoff;
}

double case_factor_roundoff(const Case *problem) {
  if (problem->kind != CONTRACTION || has_double_data(problem)) return 0;
  if (problem->compute == COMPUTE_16BF) return type_facts[BF16].roundoff;
  return problem->compute == COMPUTE_16F || problem->compute == COMPUTE_TF32 ? type_facts[F16].roundoff : 0;
}

Tensor case_output_box(const Case *problem) {
  Tensor box = problem->tensor[D];
  for (int i = 0; i < box.rank; i++) box.extent[i] += problem->left[i] + problem->right[i];
  return box;
}

static void print_tensor(FILE *file, const Tensor *tensor) {
  fprintf(file, "%s %s, label:extent:stride", type_facts[tensor->type].name, operator_name(tensor->unary));
  for (int i = 0; i < tensor->rank; i++)
    fprintf(file, " %c:%" PRId64 ":%" PRId64, tensor->label[i], tensor->extent[i],
            tensor->stride[i] + (i == tensor->rank - 1 ? tensor->far_gap : 0));
  fprintf(file, ", offset %d%s%s", tensor->offset, tensor->null_strides ? ", NULL strides" : "",
          tensor->in_place ? ", in place" : "");
}

void case_print(FILE *file, const Case *problem) {
  static const char *const computes[COMPUTE_COUNT] = {"NULL",   "16F",    "16BF",  "TF32", "32F",
                                                      "3XTF32", "9X16BF", "4X16F", "64F",  "8XINT8"};
  static const char *const data[DATA_COUNT] = {"ordinary",  "positive", "small",
                                               "near-unit", "wide",     "not all finite"};
  fprintf(file, "%s, operators %s and %s, compute %s, %s data, workspace limit %" PRIu64 "\n",
          kind_names[problem->kind], operator_name(problem->inner), operator_name(problem->outer),
          computes[problem->compute], data[problem->data], problem->workspace_limit);
  for (TensorIndex i = A; i <= D; i++) {
    if (!case_has(problem, i)) continue;
    fprintf(file, "  %c: ", 'A' + i);
    print_tensor(file, &problem->tensor[i]);
    if (i != D) {
      fputs(", scalar ", file);
      value_print(file, case_scalar_type(problem), problem->scalar[i]);
    }
    fputc('\n', file);
  }
  for (int i = 0; problem->padded && i < problem->tensor[D].rank; i++)
    fprintf(file, "  padding of %c: %u, %u\n", problem->tensor[D].label[i], problem->left[i],
            problem->right[i]);
}
