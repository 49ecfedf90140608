/* ricci._native. Its functions are described in _native.pyi. */
#include "native.h"

bool check_status(cutensorStatus_t status) {
  PyObject *kind = PyExc_RuntimeError;
  switch (status) {
  case CUTENSOR_STATUS_SUCCESS: return true;
  case CUTENSOR_STATUS_INVALID_VALUE:
  case CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE: kind = PyExc_ValueError; break;
  case CUTENSOR_STATUS_NOT_SUPPORTED: kind = PyExc_NotImplementedError; break;
  case CUTENSOR_STATUS_ALLOC_FAILED: kind = PyExc_MemoryError; break;
  default: break;
  }
  PyErr_Format(kind, "%s", ricciGetLastError());
  return false;
}

static PyMethodDef functions[] = {
    {"signature", native_signature, METH_O, nullptr},
    {"layout", native_layout, METH_O, nullptr},
    {"overlaps", native_overlaps, METH_VARARGS, nullptr},
    {"modes", native_modes, METH_VARARGS, nullptr},
    {"output_shape", native_output_shape, METH_VARARGS, nullptr},
    {"plan", native_plan, METH_VARARGS, nullptr},
    {"plan_sparse", native_plan_sparse, METH_VARARGS, nullptr},
    {"describe", native_describe, METH_O, nullptr},
    {"run", (PyCFunction)(void (*)(void))native_run, METH_FASTCALL, nullptr},
    {},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ricci._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && (PyModule_AddStringConstant(module, "VERSION", RICCI_VERSION) < 0 ||
                 PyModule_AddIntConstant(module, "IDENTITY", CUTENSOR_OP_IDENTITY) < 0 ||
                 PyModule_AddIntConstant(module, "CONJ", CUTENSOR_OP_CONJ) < 0))
    Py_CLEAR(module);
  return module;
}
