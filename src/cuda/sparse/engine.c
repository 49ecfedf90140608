/* Block-sparse contractions on a GPU. A plan keeps its tables in device memory, and an execution brings only
 * the pointers to the blocks. */
#include "sparse/engine.h"

#include <stddef.h>
#include <string.h>

#include "base/arithmetic.h"
#include "cuda/sparse/long_sums.h"
#include "cuda/sparse/table_memory.h"
#include "cuda/strategies.h"

typedef struct {
  LaunchPlan launch;
  GpuKernel kernel, upload, add;
  uint64_t piece_bytes; /* at the start of the workspace; the pointers follow */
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
  const GpuSparse *plan = state;
  return plan->piece_bytes + upload_bytes(plan->launch.product);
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

static Status build(const SparseRequest *request, void *state) {
  const SparseProduct *product = request->product;
  const Device *device = request->device;
  GpuSparse *plan = state;
  LaunchPlan *launch = &plan->launch;
  launch->product = product;
  launch->device = device;
  launch->element = kernel_element(product);
  const char *image = choose_image(launch);
  bool is_thin = false;
  TRY(plan_thin(launch, &is_thin));
  if (!is_thin) TRY(plan_tiles(launch));
  set_operators(launch);
  launch->grid.overlaps_earlier = true;
  TRY(gpu_kernel_load(device, image, launch->kernel, &plan->kernel));
  plan->piece_bytes = long_sums_workspace(product);
  if (launch->adding_blocks) TRY(gpu_kernel_load(device, image, "sparse_pieces", &plan->add));
  if (upload_bytes(product)) TRY(gpu_kernel_load(device, "sparse_upload", "upload_pointers", &plan->upload));
  if (!device_is_absent(device))
    TRY(tables_store(device, launch->tables.items, launch->tables.count * sizeof(Quad), &plan->tables));
  launch->parameters.tables = (const Quad *)plan->tables.address;
  launch->parameters.table_quads = (uint32_t)launch->tables.count;
  free(launch->tables.items);
  launch->tables.items = NULL;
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

static Status run(const void *state, const SparseCall *call) {
  const GpuSparse *plan = state;
  const SparseProduct *product = plan->launch.product;
  SparseParameters parameters;
  memcpy(&parameters, &plan->launch.parameters, offsetof(SparseParameters, pointer));
  parameters.alpha = call->alpha, parameters.multiplies = call->data[OPERAND_A] != NULL;
  parameters.beta = call->beta, parameters.adds = call->data[OPERAND_C] != NULL;

  /* A C with no pointers of its own shares those of D, which come next. */
  uint32_t count[OPERAND_COUNT], total = 0;
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++) {
    const bool is_needed = call->data[x] && !(x == OPERAND_C && addends_are_outputs(product, call));
    parameters.first_pointer[oriented(&plan->launch, x)] = total;
    total += count[x] = is_needed ? pointers_of(product, x) : 0;
  }

  const bool uploads = total > INLINE_POINTERS;
  UploadParameters upload;
  upload.to = uploads ? (char **)((char *)call->workspace + plan->piece_bytes) : NULL;
  parameters.uploaded = upload.to;
  parameters.pieces = call->workspace;
  upload.count = 0;
  char **listed = uploads ? upload.pointer : parameters.pointer;
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++)
    for (uint32_t done = 0, some; done < count[x]; done += some, upload.count += some) {
      if (upload.count == POINTERS_PER_UPLOAD) TRY(flush(plan, &upload, call->stream));
      some = (uint32_t)min_i64(count[x] - done, POINTERS_PER_UPLOAD - upload.count);
      list_pointers(product, call, x, done, some, listed + upload.count);
    }
  if (uploads) TRY(flush(plan, &upload, call->stream));
  TRY(gpu_launch(&plan->kernel, plan->launch.grid, &parameters, call->stream));
  const GpuGrid adding = {plan->launch.adding_blocks, ADDING_THREADS, 0, true};
  return adding.blocks ? gpu_launch(&plan->add, adding, &parameters, call->stream) : CUTENSOR_STATUS_SUCCESS;
}

static void describe(const void *state, Text *text) {
  const LaunchPlan *launch = &((const GpuSparse *)state)->launch;
  text_append(text, "%s: %s%s%s; %zu bytes of tables", launch->kernel, launch->description,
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
