#include "cuda/stream/common.h"

#include <inttypes.h>
#include <string.h>

#include "problem/operators.h"

bool needs_general_image(const Problem *problem) {
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    const Operand *operand = &problem->operand[i];
    if (!operand->present) continue;
    if (operand->type != problem->arithmetic && problem->arithmetic != DTYPE_F32) return true;
    if (i != OPERAND_D && operand->unary != CUTENSOR_OP_IDENTITY && operand->unary != CUTENSOR_OP_CONJ)
      return true;
  }
  return dtype_is_integer(problem->arithmetic);
}

Status load_typed_kernel(const Device *device, const char *family, bool general, Dtype arithmetic,
                         const char *name, GpuKernel *kernel) {
  char image[32];
  stpcpy(stpcpy(stpcpy(image, family), general ? "_general_" : "_"),
         dtype_is_integer(arithmetic) ? "integer" : dtype_name(arithmetic));
  return gpu_kernel_load(device, image, name, kernel);
}

const Alignment full_alignment = {{MAX_CHUNK_BYTES, MAX_CHUNK_BYTES, MAX_CHUNK_BYTES, MAX_CHUNK_BYTES}};

bool call_is_aligned(const Invocation *call, Alignment needs, Alignment *actual) {
  bool enough = true;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    uintptr_t address = (uintptr_t)(i == OPERAND_D ? call->output : call->input[i]);
    actual->bytes[i] = 1 << __builtin_ctzll(address | MAX_CHUNK_BYTES);
    enough &= actual->bytes[i] >= needs.bytes[i];
  }
  return enough;
}

FoldResult fold_result_of(const Problem *problem) {
  const Operand *c = &problem->operand[OPERAND_C], *d = &problem->operand[OPERAND_D];
  return (FoldResult){.arithmetic = problem->arithmetic,
                      .c_type = c->type,
                      .d_type = d->type,
                      .op = problem->outer,
                      .c_unary = c->unary,
                      .identity = operator_identity(problem->outer, problem->arithmetic),
                      .split_bytes = problem_elements(problem, OPERAND_D) * dtype_bytes(d->type)};
}

void fold_result_bind(const Invocation *call, FoldResult *result) {
  result->c = call->input[OPERAND_C];
  result->d = call->output;
  result->alpha = factor_of(call->scalar[OPERAND_A]);
  result->beta = factor_of(call->scalar[OPERAND_C]);
}

bool is_plain_copy(const Problem *problem) {
  const Operand *operand = problem->operand;
  return problem->kind == PROBLEM_MAP && !operand[OPERAND_B].present && !operand[OPERAND_C].present &&
         operand[OPERAND_A].unary == CUTENSOR_OP_IDENTITY &&
         operand[OPERAND_A].type == operand[OPERAND_D].type;
}

void grid_describe(GpuGrid grid, Text *text) {
  text_append(text, ", %u blocks of %u threads, %u bytes shared", grid.blocks, grid.threads,
              grid.shared_bytes);
}

Status fail_for_size(const Problem *problem) {
  return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
              "%" PRId64 " outputs, each of %" PRId64 " terms, are too many for a GPU",
              problem_elements(problem, OPERAND_D), problem_extent(problem, ROLE_K));
}
