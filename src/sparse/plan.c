#include "sparse/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/scalar.h"

static Status build(SparsePlan *plan) {
  if (plan->product->output_count == 0) return CUTENSOR_STATUS_SUCCESS;
  const SparseEngine *engine = plan->device->sparse;
  plan->state = calloc(1, engine->state_bytes);
  if (!plan->state) return fail_to_allocate("a plan");
  const uint64_t limit = plan->workspace_limit;
  TRY(engine->build(&(SparseRequest){plan->product, plan->device,
                                     limit > WORKSPACE_ALIGNMENT ? limit - WORKSPACE_ALIGNMENT : 0},
                    plan->state));
  const uint64_t bytes = engine->workspace_bytes ? engine->workspace_bytes(plan->state) : 0;
  plan->workspace_bytes = bytes ? bytes + WORKSPACE_ALIGNMENT : 0;
  return CUTENSOR_STATUS_SUCCESS;
}

Status sparse_plan_create(const SparseRequest *request, SparsePlan **plan) {
  SparsePlan *made = calloc(1, sizeof *made);
  if (!made) return fail_to_allocate("a plan");
  atomic_init(&made->references, 1);
  made->product = sparse_product_retain(request->product);
  made->device = request->device;
  made->workspace_limit = request->workspace_limit;
  const Status status = build(made);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *plan = made;
  else
    sparse_plan_release(made);
  return status;
}

Status sparse_plan_check_limit(const SparsePlan *plan, uint64_t workspace_limit) {
  if (workspace_limit >= plan->workspace_bytes) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE,
              "workspaceSizeLimit is %" PRIu64 ", but this block-sparse contraction needs %" PRIu64,
              workspace_limit, plan->workspace_bytes);
}

SparsePlan *sparse_plan_retain(SparsePlan *plan) {
  atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
  return plan;
}

void sparse_plan_release(SparsePlan *plan) {
  if (!plan || atomic_fetch_sub_explicit(&plan->references, 1, memory_order_acq_rel) > 1) return;
  if (plan->state) plan->device->sparse->release(plan->state);
  free(plan->state);
  sparse_product_release(plan->product);
  free(plan);
}

static Status check_blocks(const SparsePlan *plan, OperandIndex operand, const void *data) {
  const BlockTensor *tensor = plan->product->tensor[operand];
  const char name[] = {operand_letter(operand), '\0'};
  if (!data || tensor->origin) return check_pointer(plan->device, name, tensor->type, data);
  if ((uintptr_t)data % sizeof(void *))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is %p, which is no array of pointers", name, data);
  const void *const *block = (const void *const *)data;
  uintptr_t faults = 0;
  for (uint32_t i = 0; i < tensor->block_count; i++) faults |= (uintptr_t)block[i] | !block[i];
  if (!(faults & (element_alignment(plan->device, tensor->type) - 1))) return CUTENSOR_STATUS_SUCCESS;
  for (uint32_t i = 0; i < tensor->block_count; i++)
    if (!pointer_is_usable(plan->device, tensor->type, block[i]) && !block_is_empty(tensor, i)) {
      const Status status = check_pointer(plan->device, name, tensor->type, block[i]);
      return fail(status, "block %" PRIu32 " of %s", i, last_error_message());
    }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_apart(const SparseProduct *product, const SparseCall *call, const OutputBlock *output,
                          OperandIndex input, uint32_t block) {
  if (block_address(product, call, input, block) != block_address(product, call, OPERAND_D, output->block))
    return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE,
              "block %" PRIu32 " of %c is at the address of the output's block %" PRIu32
              ", which only a C of the same layout and type may be",
              block, operand_letter(input), output->block);
}

/* A factor is caught if it is the whole output. */
static Status check_overlap(const SparseProduct *product, const SparseCall *call) {
  for (OperandIndex x = OPERAND_A; x <= OPERAND_B; x++)
    if (call->data[x] && product->output->block < product->tensor[x]->block_count &&
        !block_is_empty(product->tensor[x], product->output->block))
      TRY(check_apart(product, call, product->output, x, product->output->block));
  if (call->data[OPERAND_C] == call->data[OPERAND_D] && !product->addends_are_twins &&
      !addends_are_outputs(product, call))
    return fail_for_overlap("C", call->data[OPERAND_D]);
  if (!call->data[OPERAND_C] || product->addends_are_alike) return CUTENSOR_STATUS_SUCCESS;
  const bool types_agree = product->tensor[OPERAND_C]->type == product->tensor[OPERAND_D]->type;
  for (const OutputBlock *output = product->output; output < product->output + product->output_count;
       output++)
    if (!output->addend_is_alike || !types_agree)
      TRY(check_apart(product, call, output, OPERAND_C, output->addend));
  return CUTENSOR_STATUS_SUCCESS;
}

Status sparse_plan_execute(const SparsePlan *plan, const Arguments *arguments) {
  const SparseProduct *product = plan->product;
  const void *alpha = arguments->scalar[OPERAND_A], *beta = arguments->scalar[OPERAND_C];
  if (!alpha || !beta) return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is NULL", alpha ? "beta" : "alpha");
  SparseCall call = {.alpha = scalar_read(product->expression.scalar_type, alpha),
                     .beta = scalar_read(product->expression.scalar_type, beta),
                     .stream = arguments->stream};
  TRY(workspace_bind(plan->workspace_bytes, arguments->workspace, arguments->workspace_bytes,
                     &call.workspace));
  if (!plan->state) return CUTENSOR_STATUS_SUCCESS;
  const bool multiplies = product->pair_count > 0 && !scalar_is_zero(call.alpha);
  const bool adds = product->tensor[OPERAND_C]->elements > 0 && !scalar_is_zero(call.beta);
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++) {
    if (x != OPERAND_D && !(x == OPERAND_C ? adds : multiplies)) continue;
    call.data[x] = x == OPERAND_D ? arguments->output : arguments->input[x];
    TRY(check_blocks(plan, x, call.data[x]));
  }
  TRY(check_overlap(product, &call));
  return plan->device->sparse->run(plan->state, &call);
}

void sparse_plan_describe(const SparsePlan *plan, Text *text) {
  const SparseProduct *product = plan->product;
  text_append(text,
              "block-sparse contraction in %s: %" PRIu32 " blocks of A and %" PRIu32 " of B form %" PRIu32
              " pairs for %" PRIu32 " blocks of D; %.4g flops\n",
              dtype_name(product->expression.arithmetic), product->tensor[OPERAND_A]->block_count,
              product->tensor[OPERAND_B]->block_count, product->pair_count, product->output_count,
              product->flops);
  if (!plan->state) return;
  text_append(text, "chosen on %s: ", plan->device->name);
  plan->device->sparse->describe(plan->state, text);
  text_append(text, "\n");
}
