/* What the parts of the extension share. It uses the library through its public headers alone. */
#ifndef RICCI_PYTHON_NATIVE_H
#define RICCI_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <ricci.h>

typedef struct {
  uint8_t code, bits; /* DLPack's */
  cudaDataType_t type;
} ElementType;

enum { ON_THE_CPU = -1 };

/* An array, as a DLPack capsule shows it. It is valid while the capsule lives. */
typedef struct {
  char *data;
  const ElementType *type;
  int32_t gpu, rank;
  bool read_only;
  int64_t extent[RICCI_MAX_MODES], stride[RICCI_MAX_MODES];
} Array;

/* As in all of the extension, false or NULL means that an exception is set. The capsule is left unconsumed,
 * so that its own destructor releases the array. */
bool array_read(PyObject *capsule, Array *array);
bool array_address(PyObject *capsule, void **data);

bool check_status(cutensorStatus_t status);

bool handle_for(int gpu, cutensorHandle_t *handle);
bool find_compute(const char *name, cutensorComputeDescriptor_t *compute);

/* What a plan's run takes as inputs: a network's, or the blocks of two factors and of their product. */
typedef struct {
  Py_ssize_t count;
  Py_ssize_t first_of_b, first_of_product; /* both 0 for a network */
} Inputs;

/* Gives the plan's capsule and its workspace's bytes. It takes over the descriptor. */
PyObject *make_plan(cutensorHandle_t handle, cutensorOperationDescriptor_t desc, Inputs inputs,
                    uint64_t limit);

PyObject *tuple_of_integers(const int64_t *values, int64_t count);

PyObject *native_signature(PyObject *module, PyObject *capsules);
PyObject *native_layout(PyObject *module, PyObject *capsule);
PyObject *native_overlaps(PyObject *module, PyObject *arguments);

PyObject *native_modes(PyObject *module, PyObject *arguments);
PyObject *native_output_shape(PyObject *module, PyObject *arguments);
PyObject *native_plan(PyObject *module, PyObject *arguments);
PyObject *native_plan_sparse(PyObject *module, PyObject *arguments);
PyObject *native_describe(PyObject *module, PyObject *plan);
PyObject *native_run(PyObject *module, PyObject *const *arguments, Py_ssize_t count);

#endif
