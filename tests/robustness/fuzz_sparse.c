/* Describes any block-sparse product, sensible or not, and plans it. A small one also runs on the CPU, with
 * each block in an allocation of its own. */
#include <math.h>
#include <string.h>

#include "robustness/fuzz.h"
#include "support/call.h"

enum { MOST_LABELS = 8, MOST_SECTIONS = 6, MOST_BLOCKS = 24, SMALL_ELEMENTS = 1 << 10 };

typedef struct {
  uint32_t count;
  int64_t extent[MOST_SECTIONS];
} Sections;

typedef struct {
  Type type;
  bool is_dense, packed;
  int rank, count;
  int32_t label[MOST_LABELS];
  Sections sections[MOST_LABELS];
  int32_t coordinates[MOST_BLOCKS * MOST_LABELS];
  Tensor block[MOST_BLOCKS];
  void *desc;
} Operand;

static Sections take_sections(Input *input) {
  Sections sections = {(uint32_t)(take(input, 1) + 1) % (MOST_SECTIONS + 1), {}};
  for (uint32_t i = 0; i < sections.count; i++) sections.extent[i] = take_size(input);
  return sections;
}

static void add_mode(Input *input, Operand *operand, int label, Sections sections, bool first) {
  const int last = operand->rank++, place = first ? 0 : last;
  operand->label[last] = operand->label[place];
  operand->sections[last] = operand->sections[place];
  operand->label[place] = take_rarely(input, label, MOST_LABELS);
  operand->sections[place] = take(input, 1) < RARELY ? sections : take_sections(input);
}

/* A dense operand is one block, of every section. */
static void take_block(Input *input, Operand *operand, int number) {
  Tensor *block = &operand->block[number];
  uint64_t place = (uint64_t)number + take(input, 1), packed = 1;
  *block = (Tensor){operand->type, .rank = operand->rank, .null_strides = operand->packed};
  for (int i = 0; i < operand->rank; i++) {
    const Sections *sections = &operand->sections[i];
    const uint32_t count = sections->count ? sections->count : 1;
    const int section = take_rarely(input, (int)(place % count), MOST_SECTIONS);
    operand->coordinates[number * operand->rank + i] = section;
    place /= count;
    uint64_t extent = 0;
    for (int j = 0; j < (int)sections->count; j++)
      if (operand->is_dense || j == section) extent += (uint64_t)sections->extent[j];
    if (!operand->packed && take(input, 1) >= RARELY / 2) packed = (uint64_t)take_size(input);
    block->extent[i] = (int64_t)extent;
    block->stride[i] = (int64_t)packed;
    packed *= extent;
  }
}

static void take_operands(Input *input, Operand *operands) {
  const Type type = take(input, 1) % I8;
  for (int label = 0, count = (int)take(input, 1) % (MOST_LABELS + 1); label < count; label++) {
    const Sections sections = take_sections(input);
    const uint64_t holders = take(input, 1);
    for (TensorIndex x = A; x <= D; x++)
      if (holders >> (x == C ? D : x) & 1)
        add_mode(input, &operands[x], label, sections, holders >> (TENSOR_COUNT + x) & 1);
  }
  for (Operand *operand = operands; operand <= operands + D; operand++) {
    operand->type = take_rarely(input, (int)type, TYPE_COUNT);
    operand->is_dense = take(input, 1) >= RARELY;
    operand->packed = take(input, 1) < RARELY / 2;
    operand->count = operand->is_dense ? 1 : (int)(take(input, 1) + 1) % (MOST_BLOCKS + 1);
    for (int i = 0; i < operand->count; i++) take_block(input, operand, i);
  }
}

static cutensorStatus_t describe(cutensorHandle_t handle, Operand *operand) {
  if (operand->is_dense)
    return describe_tensor(handle, operand->block, (cutensorTensorDescriptor_t *)&operand->desc);
  uint32_t counts[MOST_LABELS];
  int64_t extents[MOST_LABELS * MOST_SECTIONS], strides[MOST_BLOCKS * MOST_LABELS];
  for (int i = 0, next = 0; i < operand->rank; i++) {
    counts[i] = operand->sections[i].count;
    for (uint32_t j = 0; j < counts[i]; j++) extents[next++] = operand->sections[i].extent[j];
    for (int b = 0; b < operand->count; b++) strides[b * operand->rank + i] = operand->block[b].stride[i];
  }
  return cutensorCreateBlockSparseTensorDescriptor(
      handle, (cutensorBlockSparseTensorDescriptor_t *)&operand->desc, (uint32_t)operand->rank,
      (uint64_t)operand->count, counts, extents, operand->coordinates, operand->packed ? nullptr : strides,
      type_facts[operand->type].public_type);
}

static cutensorStatus_t make_plan(cutensorHandle_t handle, Operand *operands, Compute compute,
                                  cutensorPlan_t *plan) {
  cutensorOperationDescriptor_t product = nullptr;
  for (TensorIndex x = A; x <= D; x++) TRY(describe(handle, &operands[x]));
#define TERM(x) operands[x].desc, operands[x].label
  TRY(cutensorCreateBlockSparseContraction(handle, &product, TERM(A), CUTENSOR_OP_CONJ, TERM(B),
                                           CUTENSOR_OP_IDENTITY, TERM(C), CUTENSOR_OP_IDENTITY, TERM(D),
                                           compute_descriptor(compute)));
  /* A GPU's plan lists every tile, which takes seconds just below its limit. */
  float bytes = 0;
  require(!cutensorOperationDescriptorGetAttribute(handle, product, CUTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES,
                                                   &bytes, sizeof bytes));
  const bool is_slow = bytes > 0x1p22 && bytes < 0x1p48;
  const cutensorStatus_t status =
      is_slow ? CUTENSOR_STATUS_SUCCESS : cutensorCreatePlan(handle, plan, product, nullptr, UINT64_MAX);
  require(!cutensorDestroyOperationDescriptor(product));
  return status;
}

static bool is_small(const Operand *operands) {
  for (const Operand *operand = operands; operand <= operands + D; operand++)
    for (const Tensor *block = operand->block; block < operand->block + operand->count; block++) {
      double elements = 1, span = 1;
      for (int i = 0; i < block->rank; i++) {
        elements *= fmax((double)block->extent[i], 1);
        span += fabs((double)block->stride[i]) * (double)block->extent[i];
      }
      if (elements > SMALL_ELEMENTS || span > 4 * SMALL_ELEMENTS) return false;
    }
  return true;
}

/* Inputs hold zeros between poison, so every element of the output must be 0. */
static void visit_elements(const Tensor *block, char *origin, bool is_output) {
  int64_t *offsets = tensor_offsets(block);
  for (int64_t i = 0, count = tensor_elements(block); i < count; i++) {
    char *element = origin + offsets[i] * type_facts[block->type].bytes;
    if (is_output)
      require(value_is(block->type, value_load(block->type, element), 0));
    else
      memset(element, 0, (size_t)type_facts[block->type].bytes);
  }
  free(offsets);
}

static char *allocate_block(const Tensor *block, void **origin) {
  int64_t below = 0, above = 0;
  for (int i = 0; i < block->rank && tensor_elements(block) > 0; i++)
    *(block->stride[i] < 0 ? &below : &above) += llabs(block->stride[i]) * (block->extent[i] - 1);
  const int64_t element = type_facts[block->type].bytes, bytes = (below + above + 1) * element;
  char *memory = memset(allocate(bytes, 1), POISON, (size_t)bytes);
  *origin = memory + below * element;
  return memory;
}

static void run(cutensorHandle_t handle, cutensorPlan_t plan, const Operand *operands) {
  void *memory[TENSOR_COUNT][MOST_BLOCKS] = {{nullptr}}, *origin[TENSOR_COUNT][MOST_BLOCKS] = {{nullptr}},
       *data[TENSOR_COUNT];
  for (TensorIndex x = A; x <= D; x++) {
    for (int i = 0; i < operands[x].count; i++) {
      memory[x][i] = allocate_block(&operands[x].block[i], &origin[x][i]);
      if (x != D) visit_elements(&operands[x].block[i], origin[x][i], false);
    }
    data[x] = operands[x].is_dense ? origin[x][0] : (void *)origin[x];
  }
  const Type scalar_type = operands[D].type < F32 ? F32 : operands[D].type;
  Value one;
  value_store(scalar_type, &one, value_of(scalar_type, 1));
  require(!cutensorBlockSparseContract(handle, plan, &one, (const void **)data[A], (const void **)data[B],
                                       &one, (const void **)data[C], (void **)data[D], nullptr, 0, nullptr));
  for (int i = 0; i < operands[D].count; i++) visit_elements(&operands[D].block[i], origin[D][i], true);
  for (int i = 0; i < TENSOR_COUNT * MOST_BLOCKS; i++) free(memory[i / MOST_BLOCKS][i % MOST_BLOCKS]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static Operand operands[TENSOR_COUNT];
  for (TensorIndex x = A; x <= D; x++) operands[x].rank = 0, operands[x].desc = nullptr;
  Input input = {data, data + size};
  cutensorHandle_t handle = take_handle(&input);
  take_operands(&input, operands);
  cutensorPlan_t plan = nullptr;
  ricciDeviceInfo_t device;
  require(is_success_or_refusal(
      make_plan(handle, operands, take_rarely(&input, COMPUTE_NULL, COMPUTE_COUNT), &plan)));
  require(!ricciGetDeviceInfo(handle, &device));
  if (plan) free(plan_description(plan));
  if (plan && device.kind == RICCI_DEVICE_CPU && is_small(operands)) run(handle, plan, operands);
  for (const Operand *operand = operands; operand <= operands + D; operand++)
    require(!(operand->is_dense ? cutensorDestroyTensorDescriptor(operand->desc)
                                : cutensorDestroyBlockSparseTensorDescriptor(operand->desc)));
  require(!cutensorDestroyPlan(plan) && !cutensorDestroy(handle));
  return 0;
}
