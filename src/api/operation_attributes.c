/* The attributes of operation descriptors. */
#include "api/objects.h"
#include "network/scheduler.h"

typedef cutensorOperationDescriptorAttribute_t Attribute;

/* Room for an attribute that the descriptor does not hold in the caller's form. */
typedef union {
  cudaDataType_t type;
  float number;
  uint32_t padding[MAX_MODES];
} Scratch;

typedef struct {
  void *value;
  size_t bytes;
  bool read_only;
} Slot;

static Side padding_side(Attribute attr) {
  return attr == CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT ? SIDE_LEFT : SIDE_RIGHT;
}

static Status find_slot(cutensorHandle_t handle, cutensorOperationDescriptor_t desc, Attribute attr,
                        Scratch *scratch, Slot *slot) {
  TRY(check_handle(handle));
  TRY(check_object(desc, OBJECT_OPERATION, "desc"));
  Operation *operation = desc->operation;
  switch (attr) {
  case CUTENSOR_OPERATION_DESCRIPTOR_TAG: *slot = (Slot){&operation->tag, sizeof(int32_t), false}; break;
  case CUTENSOR_OPERATION_DESCRIPTOR_BLOCKSPARSE_REPRODUCIBLE:
    *slot = (Slot){&desc->reproducible, sizeof(int32_t), false};
    break;
  case CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE:
    scratch->type = dtype_to_public(operation->expression.scalar_type);
    *slot = (Slot){scratch, sizeof scratch->type, true};
    break;
  case CUTENSOR_OPERATION_DESCRIPTOR_FLOPS:
  case CUTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES: {
    const bool wants_flops = attr == CUTENSOR_OPERATION_DESCRIPTOR_FLOPS;
    double number = wants_flops ? operation_flops(operation) : desc->moved_bytes;
    if (wants_flops && desc->network) TRY(network_flops(desc->network, handle->device, &number));
    if (wants_flops && desc->sparse) number = desc->sparse->flops;
    scratch->number = (float)number;
    *slot = (Slot){scratch, sizeof scratch->number, true};
    break;
  }
  case CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT:
  case CUTENSOR_OPERATION_DESCRIPTOR_PADDING_RIGHT:
    for (int i = 0; i < operation->output_rank; i++)
      scratch->padding[i] = operation->mode[i].padding[padding_side(attr)];
    *slot = (Slot){scratch, (size_t)operation->output_rank * sizeof(uint32_t), false};
    break;
  case CUTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE:
    *slot = (Slot){operation->padding_value,
                   (size_t)dtype_bytes(operation->expression.operand[OPERAND_D].type), false};
    break;
  default:
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, which is no attribute of an operation",
                (int)attr);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorOperationDescriptorGetAttribute(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                                               Attribute attr, void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p desc=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)desc, (int)attr, sizeInBytes);
  Scratch scratch;
  Slot slot = {};
  TRY(find_slot(handle, desc, attr, &scratch, &slot));
  return attribute_copy(buf, slot.value, sizeInBytes, slot.bytes);
}

Status cutensorOperationDescriptorSetAttribute(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                                               Attribute attr, const void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p desc=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)desc, (int)attr, sizeInBytes);
  Scratch scratch;
  Slot slot = {};
  TRY(find_slot(handle, desc, attr, &scratch, &slot));
  if (slot.read_only) return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, which is read-only", (int)attr);
  TRY(attribute_copy(slot.value, buf, sizeInBytes, slot.bytes));
  if (attr == CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT ||
      attr == CUTENSOR_OPERATION_DESCRIPTOR_PADDING_RIGHT)
    for (int i = 0; i < desc->operation->output_rank; i++)
      desc->operation->mode[i].padding[padding_side(attr)] = scratch.padding[i];
  return CUTENSOR_STATUS_SUCCESS;
}
