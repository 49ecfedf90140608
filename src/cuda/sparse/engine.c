/* Block-sparse contractions on a GPU. A plan keeps its tables in device memory, and an execution brings only
 * the pointers to the blocks. */
#include "sparse/engine.h"

#include <stddef.h>
#include <string.h>

#include "base/arithmetic.h"
#include "cuda/sparse/launch_plan.h"
#include "cuda/sparse/table_memory.h"
#include "cuda/strategies.h"

typedef struct {
  LaunchPlan launch;
  GpuKernel kernel[MOST_PASSES], upload;
  StoredTables tables;
} GpuSparse;

static uint32_t pointers_of(const SparseProduct *product, OperandIndex operand) {
  return operand < OPERAND_C ? product->tensor[operand]->block_count : product->output_count;
}

static uint64_t upload_bytes(const SparseProduct *product) {
  uint64_t pointers = 0;
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++) pointers += pointers_of(product, x);
  return pointers > INLINE_POINTERS ? pointers * sizeof(char *) : 0;
}

static uint64_t workspace_bytes(const void *state) {
  return ((const GpuSparse *)state)->launch.workspace.end;
}

static const char *choose_image(const LaunchPlan *launch) {
  static const char *const images[] = {[DTYPE_F32] = "sparse_f32", "sparse_f64", "sparse_c32", "sparse_c64"};
  if (!kernel_converts(launch->product)) return images[launch->element];
  return launch->element == DTYPE_C64 ? "sparse_complex" : "sparse_real";
}

static void set_operators(LaunchPlan *launch) {
  SparseParameters *parameters = &launch->parameters;
  bool conjugated[OPERAND_COUNT];
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++) {
    const Operand *operand = &launch->product->expression.operand[oriented(launch, x)];
    parameters->type[x] = operand->type;
    conjugated[x] = operand->unary == CUTENSOR_OP_CONJ;
  }
  parameters->conjugate_sum = conjugated[OPERAND_A];
  parameters->conjugate_b = conjugated[OPERAND_B] != conjugated[OPERAND_A];
  parameters->conjugate_c = conjugated[OPERAND_C];
}

static bool is_dots(const SparseProduct *product) {
  for (uint32_t i = 0; i < product->output_count; i++)
    if (product->output[i].extent[ROLE_M] > 1 || product->output[i].extent[ROLE_N] > 1) return false;
  return true;
}

static Status build(const SparseRequest *request, void *state) {
  const SparseProduct *product = request->product;
  const Device *device = request->device;
  GpuSparse *plan = state;
  LaunchPlan *launch = &plan->launch;
  launch->product = product;
  launch->device = device;
  launch->element = kernel_element(product);
  launch->is_dots = is_dots(product);
  launch->workspace.limit = request->workspace_limit;
  launch->workspace.pointers = workspace_take(launch, upload_bytes(product));
  bool is_thin = false;
  TRY(plan_thin(launch, &is_thin));
  if (!is_thin) TRY(plan_matrices(launch));
  set_operators(launch);
  for (int i = 0; i < launch->pass_count; i++) {
    const Pass *pass = &launch->pass[i];
    TRY(gpu_kernel_load(device, pass->image ? pass->image : choose_image(launch), pass->name,
                        &plan->kernel[i]));
  }
  if (upload_bytes(product)) TRY(gpu_kernel_load(device, "sparse_upload", "upload_pointers", &plan->upload));
  if (!device_is_absent(device))
    TRY(tables_store(device, launch->tables.items, launch->tables.count * sizeof(Quad), &plan->tables));
  launch->parameters.tables = (const Quad *)plan->tables.address;
  launch->parameters.table_quads = (uint32_t)launch->tables.count;
  free(launch->tables.items);
  launch->tables.items = nullptr;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status flush(const GpuSparse *plan, UploadParameters *upload, void *stream) {
  const GpuGrid grid = {(uint32_t)ceil_div(upload->count, UPLOAD_THREADS), UPLOAD_THREADS, 0, true};
  TRY(gpu_launch(&plan->upload, grid, upload, stream));
  upload->to += upload->count;
  upload->count = 0;
  return CUTENSOR_STATUS_SUCCESS;
}

static char *pointer_of(const SparseProduct *product, const SparseCall *call, OperandIndex operand,
                        uint32_t i) {
  const uint32_t block = operand < OPERAND_C    ? i
                         : operand == OPERAND_C ? product->output[i].addend
                                                : product->output[i].block;
  return block_address(product, call, operand, block);
}

/* Mostly, the caller's array is the list already. */
static void list_pointers(const SparseProduct *product, const SparseCall *call, OperandIndex operand,
                          uint32_t first, uint32_t count, char **list) {
  const bool goes_by_block =
      operand < OPERAND_C || (product->output_count == product->tensor[OPERAND_D]->block_count &&
                              (operand == OPERAND_D || product->addends_are_twins));
  if (goes_by_block && !product->tensor[operand]->origin)
    memcpy((void *)list, (const void *)((char *const *)call->data[operand] + first), count * sizeof *list);
  else
    for (uint32_t i = 0; i < count; i++) list[i] = pointer_of(product, call, operand, first + i);
}

static void *in_workspace(const SparseCall *call, uint64_t offset) {
  return call->workspace ? (char *)call->workspace + offset : nullptr;
}

static Status run_passes(const GpuSparse *plan, const SparseCall *call, SparseParameters *parameters) {
  const WorkspaceMap *map = &plan->launch.workspace;
  parameters->pieces = in_workspace(call, map->pieces);
  parameters->panels = in_workspace(call, map->panels);
  parameters->verdicts = in_workspace(call, map->verdicts);
  if (parameters->verdict_count && parameters->multiplies)
    parameters->needs_redo = in_workspace(call, map->needs_redo);
  for (int i = 0; i < plan->launch.pass_count; i++) {
    const Pass *pass = &plan->launch.pass[i];
    if (pass->only_multiplies && !parameters->multiplies) continue;
    parameters->first_stage = pass->first_stage;
    parameters->stages = pass->stages, parameters->stage_bytes = pass->stage_bytes;
    TRY(gpu_launch(&plan->kernel[i], pass->grid, parameters, call->stream));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status run(const void *state, const SparseCall *call) {
  const GpuSparse *plan = state;
  const SparseProduct *product = plan->launch.product;
  SparseParameters parameters;
  memcpy(&parameters, &plan->launch.parameters, offsetof(SparseParameters, pointer));
  parameters.alpha = call->alpha, parameters.multiplies = call->data[OPERAND_A] != nullptr;
  parameters.beta = call->beta, parameters.adds = call->data[OPERAND_C] != nullptr;

  /* A C with no pointers of its own shares those of D, which come next. */
  uint32_t count[OPERAND_COUNT], total = 0;
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++) {
    const bool is_needed = call->data[x] && !(x == OPERAND_C && addends_are_outputs(product, call));
    parameters.first_pointer[oriented(&plan->launch, x)] = total;
    total += count[x] = is_needed ? pointers_of(product, x) : 0;
  }

  const bool uploads = total > INLINE_POINTERS;
  UploadParameters upload;
  upload.to = uploads ? (char **)in_workspace(call, plan->launch.workspace.pointers) : nullptr;
  parameters.uploaded = upload.to;
  upload.count = 0;
  char **listed = uploads ? upload.pointer : parameters.pointer;
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++)
    for (uint32_t done = 0, some; done < count[x]; done += some, upload.count += some) {
      if (upload.count == POINTERS_PER_UPLOAD) TRY(flush(plan, &upload, call->stream));
      some = (uint32_t)min_i64(count[x] - done, POINTERS_PER_UPLOAD - upload.count);
      list_pointers(product, call, x, done, some, listed + upload.count);
    }
  if (uploads) TRY(flush(plan, &upload, call->stream));
  return run_passes(plan, call, &parameters);
}

static void describe(const void *state, Text *text) {
  const LaunchPlan *launch = &((const GpuSparse *)state)->launch;
  for (int i = 0; i < launch->pass_count; i++) text_append(text, "%s%s", i ? ", " : "", launch->pass[i].name);
  text_append(text, ": %s%s%s; %zu bytes of tables", launch->description,
              launch->swapped ? ", factors exchanged" : "",
              kernel_converts(launch->product) ? ", converting" : "", launch->tables.count * sizeof(Quad));
}

static void release(void *state) {
  GpuSparse *plan = state;
  tables_release(&plan->tables);
  free(plan->launch.tables.items);
}

static bool is_reusable(const void *state) { return tables_are_at_hand(&((const GpuSparse *)state)->tables); }

const SparseEngine gpu_sparse_engine = {sizeof(GpuSparse), build,           run,        describe,
                                        release,           workspace_bytes, is_reusable};
