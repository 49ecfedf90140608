/* Describing a product of block-sparse tensors. */
#include "native.h"

enum { TENSORS = 3 };

typedef struct {
  cutensorBlockSparseTensorDescriptor_t desc;
  const int32_t *labels;
  Py_ssize_t blocks;
} Sparse;

static bool describe(PyObject *fields, cutensorHandle_t *handle, Sparse *tensor) {
  PyObject *capsule = nullptr;
  const char *words = nullptr, *long_words = nullptr;
  Py_ssize_t bytes = 0, long_bytes = 0;
  Array block;
  if (!PyArg_ParseTuple(fields, "Ony#y#", &capsule, &tensor->blocks, &words, &bytes, &long_words,
                        &long_bytes) ||
      !array_read(capsule, &block) || !handle_for(block.gpu, handle))
    return false;
  tensor->labels = (const int32_t *)words;
  const int64_t *extents = (const int64_t *)long_words;
  const Py_ssize_t strides = tensor->blocks * block.rank, sections = long_bytes / 8 - strides;
  if (bytes / 4 != 2 * block.rank + strides || sections < 0) {
    PyErr_SetString(PyExc_ValueError, "a block-sparse tensor's lists do not fit its blocks");
    return false;
  }
  return check_status(cutensorCreateBlockSparseTensorDescriptor(
      *handle, &tensor->desc, (uint32_t)block.rank, (uint64_t)tensor->blocks,
      (const uint32_t *)tensor->labels + block.rank, extents, tensor->labels + 2 * block.rank,
      extents + sections, block.type->type));
}

PyObject *native_plan_sparse(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *fields[TENSORS], *plan = nullptr;
  const char *compute_name = nullptr;
  cutensorComputeDescriptor_t compute = nullptr;
  cutensorHandle_t handle = nullptr;
  Sparse tensor[TENSORS] = {{}};
  bool described = PyArg_ParseTuple(arguments, "OOOz", &fields[0], &fields[1], &fields[2], &compute_name) &&
                   find_compute(compute_name, &compute);
  for (int i = 0; i < TENSORS && described; i++) described = describe(fields[i], &handle, &tensor[i]);
  const Sparse a = tensor[0], b = tensor[1], d = tensor[2];
  const cutensorOperator_t same = CUTENSOR_OP_IDENTITY;
  cutensorOperationDescriptor_t desc = nullptr;
  if (described && check_status(cutensorCreateBlockSparseContraction(handle, &desc, a.desc, a.labels, same,
                                                                     b.desc, b.labels, same, d.desc, d.labels,
                                                                     same, d.desc, d.labels, compute)))
    plan = make_plan(handle, desc, (Inputs){a.blocks + b.blocks + d.blocks, a.blocks, a.blocks + b.blocks},
                     UINT64_MAX);
  for (int i = 0; i < TENSORS; i++) cutensorDestroyBlockSparseTensorDescriptor(tensor[i].desc);
  return plan;
}
