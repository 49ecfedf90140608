/* Reading DLPack capsules. */
#include "native.h"

/* The layouts and codes of DLPack 1. */
enum { DEVICE_CPU = 1, DEVICE_CUDA = 2, DEVICE_CUDA_HOST = 3, DEVICE_CUDA_MANAGED = 13 };
enum { CODE_INT = 0, CODE_UINT = 1, CODE_FLOAT = 2, CODE_BFLOAT = 4, CODE_COMPLEX = 5 };
enum { FLAG_READ_ONLY = 1 };

typedef struct {
  char *data;
  int32_t device_type, device_id, rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} DlpackTensor;

typedef struct {
  uint32_t major, minor;
  void *manager, (*deleter)(void *);
  uint64_t flags;
  DlpackTensor tensor;
} DlpackVersioned;

static const ElementType element_types[] = {
    {CODE_FLOAT, 32, CUDA_R_32F},
    {CODE_FLOAT, 64, CUDA_R_64F},
    {CODE_COMPLEX, 64, CUDA_C_32F},
    {CODE_COMPLEX, 128, CUDA_C_64F},
    {CODE_FLOAT, 16, CUDA_R_16F},
    {CODE_BFLOAT, 16, CUDA_R_16BF},
    {CODE_INT, 64, CUDA_R_64I},
    {CODE_UINT, 64, CUDA_R_64U},
    {CODE_INT, 32, CUDA_R_32I},
    {CODE_UINT, 32, CUDA_R_32U},
    {CODE_INT, 8, CUDA_R_8I},
    {CODE_UINT, 8, CUDA_R_8U},
    {},
};

static const DlpackTensor *open_capsule(PyObject *capsule, bool *read_only) {
  *read_only = false;
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) return PyCapsule_GetPointer(capsule, "dltensor");
  const DlpackVersioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
  if (versioned->major != 1) {
    PyErr_Format(PyExc_BufferError, "the array has DLPack version %u, not 1", versioned->major);
    return nullptr;
  }
  *read_only = versioned->flags & FLAG_READ_ONLY;
  return &versioned->tensor;
}

static char *data_of(const DlpackTensor *tensor) {
  return tensor->data ? tensor->data + tensor->byte_offset : nullptr;
}

bool array_address(PyObject *capsule, void **data) {
  bool read_only = false;
  const DlpackTensor *tensor = open_capsule(capsule, &read_only);
  *data = tensor ? data_of(tensor) : nullptr;
  return tensor != nullptr;
}

/* CuPy divides a negative stride in bytes by the element's size as if it were unsigned. */
static int64_t signed_stride(int64_t stride, int element_bytes) {
  const int lost_bits = __builtin_ctz((unsigned)element_bytes);
  return (int64_t)((uint64_t)stride << lost_bits) >> lost_bits;
}

/* A BufferError says that a converted copy would do. */
bool array_read(PyObject *capsule, Array *array) {
  const DlpackTensor *tensor = open_capsule(capsule, &array->read_only);
  if (!tensor) return false;
  const bool on_gpu = tensor->device_type == DEVICE_CUDA || tensor->device_type == DEVICE_CUDA_MANAGED;
  const ElementType *type = element_types;
  while (type->bits && (type->code != tensor->code || type->bits != tensor->bits)) type++;
  const unsigned alignment = tensor->bits / (tensor->code == CODE_COMPLEX && !on_gpu ? 16 : 8);
  if (!on_gpu && tensor->device_type != DEVICE_CPU && tensor->device_type != DEVICE_CUDA_HOST)
    PyErr_Format(PyExc_ValueError, "the array is on DLPack device type %d, neither the CPU nor a CUDA GPU",
                 tensor->device_type);
  else if (tensor->rank > RICCI_MAX_MODES)
    PyErr_Format(PyExc_ValueError, "the array has %d dimensions; the limit is %d", tensor->rank,
                 RICCI_MAX_MODES);
  else if (!type->bits || tensor->lanes != 1 || (uintptr_t)data_of(tensor) & (alignment - 1))
    PyErr_SetString(PyExc_BufferError, "the array's elements are misaligned, or of a type that Ricci lacks");
  else {
    array->data = data_of(tensor);
    array->type = type;
    array->gpu = on_gpu ? tensor->device_id : ON_THE_CPU;
    array->rank = tensor->rank;
    uint64_t packed = 1;
    for (int i = tensor->rank - 1; i >= 0; packed *= (uint64_t)tensor->shape[i--]) {
      array->extent[i] = tensor->shape[i];
      array->stride[i] =
          tensor->strides ? signed_stride(tensor->strides[i], tensor->bits / 8) : (int64_t)packed;
    }
    return true;
  }
  return false;
}

PyObject *tuple_of_integers(const int64_t *values, int64_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; i++) {
    PyObject *item = PyLong_FromLongLong(values[i]);
    if (!item || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

enum { MOST_WORDS = 1 + 2 * RICCI_MAX_MODES, USUAL_ARRAYS = 4 };

static PyObject *write_signature(PyObject *capsules, Py_ssize_t count, int64_t *words) {
  int64_t *end = words;
  for (Py_ssize_t i = 0; i < count; i++) {
    Array array;
    if (!array_read(PyTuple_GetItem(capsules, i), &array)) return nullptr;
    *end++ = (int64_t)(array.gpu + 1) << 24 | array.rank << 16 | array.type->type << 8 | array.read_only;
    for (int j = 0; j < array.rank; j++) {
      *end++ = array.extent[j];
      *end++ = array.stride[j];
    }
  }
  return PyBytes_FromStringAndSize((const char *)words, (const char *)end - (const char *)words);
}

PyObject *native_signature(PyObject *Py_UNUSED(module), PyObject *capsules) {
  int64_t usual[USUAL_ARRAYS * MOST_WORDS];
  const Py_ssize_t count = PyTuple_Size(capsules);
  if (count < 0) return nullptr;
  int64_t *words = count <= USUAL_ARRAYS ? usual : PyMem_New(int64_t, MOST_WORDS *(size_t)count);
  PyObject *signature = words ? write_signature(capsules, count, words) : PyErr_NoMemory();
  if (words != usual) PyMem_Free(words);
  return signature;
}

PyObject *native_layout(PyObject *Py_UNUSED(module), PyObject *capsule) {
  Array array;
  if (!array_read(capsule, &array)) return nullptr;
  return Py_BuildValue("iNNN", array.gpu, tuple_of_integers(array.extent, array.rank),
                       tuple_of_integers(array.stride, array.rank), PyBool_FromLong(array.read_only));
}

typedef struct {
  uintptr_t start, end;
} Range;

static bool read_range(PyObject *capsule, Range *range) {
  Array array;
  if (!array_read(capsule, &array)) return false;
  const int bytes = array.type->bits / 8;
  *range = (Range){(uintptr_t)array.data, (uintptr_t)array.data + (uintptr_t)bytes};
  for (int i = 0; i < array.rank; i++)
    *(array.stride[i] < 0 ? &range->start : &range->end) +=
        (uintptr_t)((array.extent[i] - 1) * array.stride[i] * bytes);
  return true;
}

PyObject *native_overlaps(PyObject *Py_UNUSED(module), PyObject *arguments) {
  PyObject *inputs = nullptr, *output = nullptr;
  Range written, read;
  if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &inputs, &output) || !read_range(output, &written))
    return nullptr;
  for (Py_ssize_t i = 0; i < PyTuple_Size(inputs); i++) {
    if (!read_range(PyTuple_GetItem(inputs, i), &read)) return nullptr;
    if (read.start < written.end && written.start < read.end) Py_RETURN_TRUE;
  }
  Py_RETURN_FALSE;
}
