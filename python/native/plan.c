/* Planning and running an einsum on DLPack capsules. */
#include "native.h"

enum { MOST_GPUS = 64, USUAL_INPUTS = 8 };

static const char plan_capsule_name[] = "ricci.plan";

typedef struct {
  cutensorHandle_t handle;
  cutensorPlan_t plan;
  uint64_t workspace_bytes;
  Inputs inputs;
  union {
    float f32[2];
    double f64[2];
    int32_t i32;
    int64_t i64;
  } one;
} Plan;

/* A handle is made under the interpreter's lock, and lasts as long as the process. */
bool handle_for(int gpu, cutensorHandle_t *handle) {
  static cutensorHandle_t handles[MOST_GPUS + 1];
  if (gpu < ON_THE_CPU || gpu >= MOST_GPUS) {
    PyErr_Format(PyExc_ValueError, "the array is on GPU %d; the limit is %d GPUs", gpu, MOST_GPUS);
    return false;
  }
  char name[16] = "cpu";
  if (gpu != ON_THE_CPU) (void)snprintf(name, sizeof name, "gpu:%d", gpu);
  if (!handles[gpu + 1] && !check_status(ricciCreate(&handles[gpu + 1], name))) return false;
  *handle = handles[gpu + 1];
  return true;
}

/* Descriptors of arrays on one device. */
typedef struct {
  cutensorHandle_t handle;
  uint32_t count;
  cutensorTensorDescriptor_t *desc;
} Tensors;

/* They are to be released after a failure too. */
static bool describe_tensors(PyObject *capsules, Tensors *tensors) {
  const Py_ssize_t count = PyTuple_Size(capsules);
  *tensors = (Tensors){.desc = PyMem_Calloc((size_t)count + 1, sizeof(void *))};
  if (!tensors->desc) return PyErr_NoMemory(), false;
  for (int gpu = ON_THE_CPU; tensors->count < count; tensors->count++) {
    Array array;
    if (!array_read(PyTuple_GetItem(capsules, tensors->count), &array)) return false;
    if (tensors->count > 0 && array.gpu != gpu) {
      PyErr_Format(PyExc_ValueError, "array %u is on another device than the first", tensors->count);
      return false;
    }
    gpu = array.gpu;
    if (!handle_for(gpu, &tensors->handle) ||
        !check_status(cutensorCreateTensorDescriptor(tensors->handle, &tensors->desc[tensors->count],
                                                     (uint32_t)array.rank, array.extent, array.stride,
                                                     array.type->type, 0)))
      return false;
  }
  return true;
}

static void release_tensors(Tensors *tensors) {
  for (uint32_t i = 0; i < tensors->count; i++) cutensorDestroyTensorDescriptor(tensors->desc[i]);
  PyMem_Free((void *)tensors->desc);
}

PyObject *native_output_shape(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *expression = nullptr;
  PyObject *capsules = nullptr;
  if (!PyArg_ParseTuple(arguments, "sO!", &expression, &PyTuple_Type, &capsules)) return nullptr;
  Tensors tensors;
  uint32_t rank = 0;
  int64_t extent[RICCI_MAX_MODES];
  const bool known =
      describe_tensors(capsules, &tensors) &&
      check_status(ricciGetEinsumExtents(expression, tensors.count, tensors.desc, &rank, extent));
  release_tensors(&tensors);
  return known ? tuple_of_integers(extent, rank) : nullptr;
}

/* The ranks come, and the labels go, as arrays of 32-bit integers in bytes. */
PyObject *native_modes(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *expression = nullptr, *ranks = nullptr;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(arguments, "sy#", &expression, &ranks, &bytes)) return nullptr;
  const size_t count = (size_t)bytes / sizeof(uint32_t);
  int32_t *modes = PyMem_New(int32_t, (count + 1) * RICCI_MAX_MODES);
  if (!modes) return PyErr_NoMemory();
  uint32_t total = 0;
  PyObject *result = nullptr;
  if (check_status(ricciGetEinsumModes(expression, (uint32_t)count, (const uint32_t *)ranks, modes, &total)))
    result = PyBytes_FromStringAndSize((const char *)modes, (Py_ssize_t)(total * sizeof *modes));
  PyMem_Free(modes);
  return result;
}

bool find_compute(const char *name, cutensorComputeDescriptor_t *compute) {
  static const struct {
    const char *name;
    const cutensorComputeDescriptor_t *descriptor;
  } computes[] = {{"16F", &CUTENSOR_COMPUTE_DESC_16F},
                  {"16BF", &CUTENSOR_COMPUTE_DESC_16BF},
                  {"TF32", &CUTENSOR_COMPUTE_DESC_TF32},
                  {"32F", &CUTENSOR_COMPUTE_DESC_32F},
                  {"64F", &CUTENSOR_COMPUTE_DESC_64F}};
  for (size_t i = 0; name && i < sizeof computes / sizeof *computes; i++)
    if (PyOS_stricmp(name, computes[i].name) == 0) *compute = *computes[i].descriptor;
  if (name && !*compute)
    PyErr_Format(PyExc_ValueError, "compute is '%s'; it must be 16F, 16BF, TF32, 32F or 64F", name);
  return !name || *compute;
}

static cutensorStatus_t fill_plan(Plan *plan, cutensorOperationDescriptor_t desc, uint64_t limit) {
  cutensorHandle_t handle = plan->handle;
  cudaDataType_t scalar = CUDA_R_32F;
  cutensorStatus_t status = cutensorOperationDescriptorGetAttribute(
      handle, desc, CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE, &scalar, sizeof scalar);
  if (!status) status = cutensorCreatePlan(handle, &plan->plan, desc, nullptr, limit);
  if (!status)
    status = cutensorPlanGetAttribute(handle, plan->plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE,
                                      &plan->workspace_bytes, sizeof(uint64_t));
  cutensorDestroyOperationDescriptor(desc);
  if (scalar == CUDA_R_32F || scalar == CUDA_C_32F)
    plan->one.f32[0] = 1;
  else if (scalar == CUDA_R_64F || scalar == CUDA_C_64F)
    plan->one.f64[0] = 1;
  else if (scalar == CUDA_R_32I || scalar == CUDA_R_32U)
    plan->one.i32 = 1;
  else
    plan->one.i64 = 1;
  return status;
}

static void destroy_plan(PyObject *capsule) {
  Plan *plan = PyCapsule_GetPointer(capsule, plan_capsule_name);
  cutensorDestroyPlan(plan->plan);
  PyMem_Free(plan);
}

PyObject *make_plan(cutensorHandle_t handle, cutensorOperationDescriptor_t desc, Inputs inputs,
                    uint64_t limit) {
  Plan *plan = PyMem_Calloc(1, sizeof *plan);
  PyObject *capsule = plan ? PyCapsule_New(plan, plan_capsule_name, destroy_plan) : PyErr_NoMemory();
  if (!capsule || !plan) {
    PyMem_Free(plan);
    cutensorDestroyOperationDescriptor(desc);
    return nullptr;
  }
  plan->handle = handle;
  plan->inputs = inputs;
  PyThreadState *thread = PyEval_SaveThread();
  const cutensorStatus_t status = fill_plan(plan, desc, limit);
  PyEval_RestoreThread(thread);
  if (check_status(status)) return Py_BuildValue("NK", capsule, (unsigned long long)plan->workspace_bytes);
  Py_DECREF(capsule);
  return nullptr;
}

PyObject *native_plan(PyObject *Py_UNUSED(module), PyObject *arguments) {
  const char *expression = nullptr, *compute = nullptr, *ops = nullptr, *path = nullptr;
  PyObject *capsules = nullptr, *plan = nullptr;
  Py_ssize_t ops_bytes = 0, path_bytes = 0;
  unsigned long long limit = 0;
  ricciNetworkOptions_t options = {};
  if (!PyArg_ParseTuple(arguments, "sO!zy#z#K", &expression, &PyTuple_Type, &capsules, &compute, &ops,
                        &ops_bytes, &path, &path_bytes, &limit) ||
      !find_compute(compute, &options.compute))
    return nullptr;
  const Py_ssize_t inputs = PyTuple_Size(capsules) - 1, word = sizeof(int32_t);
  if (inputs < 1 || ops_bytes != inputs * word || (path && path_bytes != 2 * (inputs - 1) * word))
    return PyErr_Format(PyExc_ValueError, "the path or the operators do not fit %zd inputs", inputs);
  options.ops = (const cutensorOperator_t *)ops;
  options.path = (const int32_t *)path;
  Tensors tensors;
  cutensorOperationDescriptor_t desc = nullptr;
  if (describe_tensors(capsules, &tensors) &&
      check_status(ricciCreateEinsum(tensors.handle, &desc, expression, (uint32_t)inputs, tensors.desc,
                                     tensors.desc[inputs], &options)))
    plan = make_plan(tensors.handle, desc, (Inputs){.count = inputs}, limit);
  release_tensors(&tensors);
  return plan;
}

PyObject *native_describe(PyObject *Py_UNUSED(module), PyObject *plan) {
  const Plan *planned = PyCapsule_GetPointer(plan, plan_capsule_name);
  size_t length = 0;
  if (!planned || !check_status(ricciDescribePlan(planned->plan, nullptr, 0, &length))) return nullptr;
  char *buffer = PyMem_Malloc(length + 1);
  if (!buffer) return PyErr_NoMemory();
  PyObject *text = check_status(ricciDescribePlan(planned->plan, buffer, length + 1, nullptr))
                       ? PyUnicode_FromString(buffer)
                       : nullptr;
  PyMem_Free(buffer);
  return text;
}

typedef struct {
  const Plan *plan;
  void **input, *output, *workspace;
  cudaStream_t stream;
} Call;

static cutensorStatus_t enqueue(void *argument) {
  static const double zero[2] = {0, 0};
  const Call *call = argument;
  const Plan *plan = call->plan;
  const void *const *input = (const void *const *)call->input;
  const uint64_t bytes = call->workspace ? plan->workspace_bytes : 0;
  const Py_ssize_t b = plan->inputs.first_of_b, product = plan->inputs.first_of_product;
  if (product == 0)
    return ricciContractNetwork(plan->handle, plan->plan, &plan->one, input, zero, call->output,
                                call->workspace, bytes, call->stream);
  return cutensorBlockSparseContract(plan->handle, plan->plan, &plan->one, input, input + b, zero,
                                     input + product, call->input + product, call->workspace, bytes,
                                     call->stream);
}

static bool run_call(Call *call, PyObject *inputs, PyObject *output, PyObject *workspace, PyObject *stream) {
  for (Py_ssize_t i = 0; i < call->plan->inputs.count; i++)
    if (!array_address(PyTuple_GetItem(inputs, i), &call->input[i])) return false;
  if (!array_address(output, &call->output) ||
      (workspace != Py_None && !array_address(workspace, &call->workspace)))
    return false;
  const bool waits = stream == Py_None;
  call->stream = waits ? nullptr : PyLong_AsVoidPtr(stream);
  if (!call->stream && PyErr_Occurred()) return false;
  PyThreadState *thread = PyEval_SaveThread();
  const cutensorStatus_t status =
      waits ? ricciTime(call->plan->handle, nullptr, enqueue, call, &(double){}) : enqueue(call);
  PyEval_RestoreThread(thread);
  return check_status(status);
}

PyObject *native_run(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count) {
  if (count != 5) return PyErr_Format(PyExc_TypeError, "run takes 5 arguments, not %zd", count);
  void *usual[USUAL_INPUTS];
  Call call = {.plan = PyCapsule_GetPointer(arguments[0], plan_capsule_name)};
  if (!call.plan) return nullptr;
  call.input =
      call.plan->inputs.count <= USUAL_INPUTS ? usual : PyMem_New(void *, (size_t)call.plan->inputs.count);
  if (!call.input) return PyErr_NoMemory();
  const bool done = run_call(&call, arguments[1], arguments[2], arguments[3], arguments[4]);
  if (call.input != usual) PyMem_Free((void *)call.input);
  return done ? Py_NewRef(Py_None) : nullptr;
}
