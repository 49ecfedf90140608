/* The time and memory that planning takes: at a usual size, at ten times that, and past the limits. Each
 * measurement has a process of its own, with caps on both, and a thread with a small stack. */
#include <cutensorMg.h>
#include <cutensorMp.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/call.h"
#include "support/cmocka.h"

enum { MOST_SECONDS = 20, MOST_MEBIBYTES = 1024, STACK_BYTES = 256 << 10 };

/* They end the process, so they free nothing. */
typedef cutensorStatus_t Task(cutensorHandle_t handle, int64_t size);

static const int32_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};
static const cutensorOperator_t same = CUTENSOR_OP_IDENTITY;

static cutensorStatus_t plan(cutensorHandle_t handle, cutensorOperationDescriptor_t operation) {
  cutensorPlan_t made = nullptr;
  return cutensorCreatePlan(handle, &made, operation, nullptr, UINT64_MAX);
}

static cutensorStatus_t dense_product(cutensorHandle_t handle, int64_t side) {
  char extents[128];
  snprintf(extents, sizeof extents, "a=%ld b=%ld c=%ld k=%ld l=7", (long)side, (long)side, (long)side,
           (long)side);
  const Case problem = case_of(CONTRACTION, F32, "lakb,kcl->cab", extents);
  cutensorPlan_t made = nullptr;
  return call_plan(handle, &problem, 0, &made);
}

static cutensorStatus_t reversal(cutensorHandle_t handle, int64_t rank) {
  Case problem = case_of(PERMUTATION, F32, "->", "");
  Tensor *input = &problem.tensor[A], *output = &problem.tensor[D];
  input->rank = output->rank = (int)rank;
  for (int i = 0; i < rank; i++) {
    input->label[i] = output->label[rank - 1 - i] = i;
    input->extent[i] = output->extent[i] = 2;
  }
  input->null_strides = output->null_strides = true;
  cutensorPlan_t made = nullptr;
  return call_plan(handle, &problem, 0, &made);
}

/* Input i has a mode in common with the next, and with the one that many further on; 0 for one with every
 * other. */
static cutensorStatus_t network(cutensorHandle_t handle, int64_t count, int reach) {
  cutensorTensorDescriptor_t tensor = nullptr, scalar = nullptr, *inputs = allocate(count, sizeof(void *));
  int32_t (*labels)[4] = allocate(count, sizeof *labels);
  const int32_t **modes = (const int32_t **)allocate(count, sizeof(void *));
  TRY(cutensorCreateTensorDescriptor(handle, &tensor, reach ? 4 : 3, (int64_t[]){2, 2, 2, 2}, nullptr,
                                     CUDA_R_32F, 0));
  TRY(cutensorCreateTensorDescriptor(handle, &scalar, 0, nullptr, nullptr, CUDA_R_32F, 0));
  for (int32_t i = 0; i < count; i++) {
    const int32_t own[] = {2 * i, 2 * i + 2, reach ? 2 * i + 1 : -1, 2 * (i + reach) + 1};
    modes[i] = memcpy(labels[i], own, sizeof own);
    inputs[i] = tensor;
  }
  cutensorOperationDescriptor_t operation = nullptr;
  TRY(ricciCreateNetwork(handle, &operation, (uint32_t)count, inputs, modes, scalar, nullptr, nullptr));
  return plan(handle, operation);
}

static cutensorStatus_t strip(cutensorHandle_t handle, int64_t count) { return network(handle, count, 4); }
static cutensorStatus_t batched_chain(cutensorHandle_t handle, int64_t count) {
  return network(handle, count, 0);
}
static cutensorStatus_t lattice(cutensorHandle_t handle, int64_t side) {
  return network(handle, side * side, (int)side);
}

/* The square of a matrix with that many blocks in each row of them. */
static cutensorStatus_t blocks(cutensorHandle_t handle, int64_t sections, int64_t width, int64_t side) {
  int64_t *extent = allocate(2 * sections, sizeof *extent);
  int32_t (*places)[2] = allocate(sections * width, sizeof *places);
  for (int64_t i = 0; i < 2 * sections; i++) extent[i] = side;
  for (int64_t i = 0; i < sections * width; i++) {
    places[i][0] = (int32_t)(i / width);
    places[i][1] = (int32_t)((i / width + i % width) % sections);
  }
  cutensorBlockSparseTensorDescriptor_t desc = nullptr;
  cutensorOperationDescriptor_t product = nullptr;
  TRY(cutensorCreateBlockSparseTensorDescriptor(handle, &desc, 2, (uint64_t)(sections * width),
                                                (uint32_t[]){(uint32_t)sections, (uint32_t)sections}, extent,
                                                *places, nullptr, CUDA_R_64F));
  TRY(cutensorCreateBlockSparseContraction(handle, &product, desc, ik, same, desc, kj, same, desc, ij, same,
                                           desc, ij, nullptr));
  return plan(handle, product);
}

static cutensorStatus_t band(cutensorHandle_t handle, int64_t sections) {
  return blocks(handle, sections, 5, 20);
}
static cutensorStatus_t full_of_blocks(cutensorHandle_t handle, int64_t sections) {
  return blocks(handle, sections, sections, 1);
}
static cutensorStatus_t one_block(cutensorHandle_t handle, int64_t side) {
  return blocks(handle, 1, 1, side);
}

/* From the host, through two devices with a GiB each. */
static cutensorStatus_t streamed_product(cutensorHandle_t, int64_t side) {
  cutensorMgHandle_t mg = nullptr;
  cutensorMgTensorDescriptor_t desc = nullptr;
  cutensorMgContractionDescriptor_t product = nullptr;
  cutensorMgContractionPlan_t made = nullptr;
  TRY(cutensorMgCreate(&mg, 2, (int32_t[]){0, 1}));
  TRY(cutensorMgCreateTensorDescriptor(mg, &desc, 2, (int64_t[]){side, side}, nullptr, nullptr, nullptr,
                                       nullptr, 1, &(int32_t){CUTENSOR_MG_DEVICE_HOST}, CUDA_R_32F));
  TRY(cutensorMgCreateContractionDescriptor(mg, &product, desc, ik, desc, kj, desc, ij, desc, ij,
                                            CUTENSOR_COMPUTE_32F));
  return cutensorMgCreateContractionPlan(mg, &made, product, nullptr, (int64_t[]){1 << 30, 1 << 30}, 1 << 30);
}

/* Each rank has 64 columns. */
static cutensorStatus_t product_on_ranks(cutensorHandle_t, int64_t ranks) {
  cutensorMpHandle_t mp = nullptr;
  cutensorMpTensorDescriptor_t desc = nullptr;
  cutensorMpOperationDescriptor_t product = nullptr;
  cutensorMpPlan_t made = nullptr;
  TRY(ricciMpCreateForModel(&mp, "h100", (int)ranks));
  TRY(cutensorMpCreateTensorDescriptor(mp, &desc, 2, (int64_t[]){64 * ranks, 64 * ranks}, nullptr, nullptr,
                                       nullptr, (int64_t[]){1, ranks}, (uint32_t)ranks, nullptr, CUDA_R_64F));
  TRY(cutensorMpCreateContraction(mp, &product, desc, ik, same, desc, kj, same, desc, ij, same, desc, ij,
                                  nullptr));
  return cutensorMpCreatePlan(mp, &made, product, nullptr);
}

typedef struct {
  Task *task;
  int64_t size;
  const char *model, *refusal; /* NULL for the CPU, and for success */
} Request;

static void *plan_and_exit(void *argument) {
  const Request *request = argument;
  cutensorHandle_t handle = nullptr;
  cutensorStatus_t status =
      request->model ? ricciCreateForModel(&handle, request->model) : cutensorCreate(&handle);
  if (!status) status = request->task(handle, request->size);
  const bool right = request->refusal ? status && status != CUTENSOR_STATUS_ALLOC_FAILED &&
                                            strstr(ricciGetLastError(), request->refusal)
                                      : !status;
  if (!right) fprintf(stderr, "%s: %s\n", cutensorGetErrorString(status), ricciGetLastError());
  _exit(!right);
}

typedef struct {
  double seconds, mebibytes;
} Cost;

static Cost measure(Request request) {
  const pid_t child = fork();
  if (child == 0) {
    pthread_attr_t attributes;
    pthread_t thread;
    signal(SIGSEGV, SIG_DFL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MEBIBYTES << 20, MOST_MEBIBYTES << 20});
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, plan_and_exit, &request) == 0) pthread_join(thread, nullptr);
    _exit(EXIT_FAILURE);
  }
  int result = -1;
  struct rusage usage;
  wait4(child, &result, 0, &usage);
  const Cost cost = {(double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                         1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
                     (double)usage.ru_maxrss / 1024};
  printf("  %-4s at %9ld: %8.3f s, %6.0f MiB\n", request.model ? request.model : "CPU", (long)request.size,
         cost.seconds, cost.mebibytes);
  if (result) printf("  It ended with status %#x\n", result);
  return result ? (Cost){NAN, NAN} : cost;
}

static const char *const models[] = {nullptr, "h100"};

static void ten_times_the_size_costs_no_more_than_it_must(void **) {
  static const struct {
    const char *name;
    Task *task;
    int64_t usual;
    int power; /* of the size, with which the plan itself grows */
    int devices;
  } tasks[] = {{"Extents of a dense product", dense_product, 1000, 0, 2},
               {"Modes of a permutation", reversal, 3, 1, 2},
               {"Inputs of a network", strip, 100, 1, 2},
               {"Inputs that share a mode", batched_chain, 100, 1, 2},
               {"Rows of blocks in a band", band, 1000, 1, 2},
               {"Side of one block", one_block, 2000, 2, 2},
               {"Side of a product from the host", streamed_product, 10000, 3, 1},
               {"Ranks", product_on_ranks, 64, 2, 1}};
  const double slack = 3, spare_seconds = 0.3;
  int too_costly = 0;
  for (int i = 0; i < COUNT_OF(tasks); i++) {
    puts(tasks[i].name);
    for (int j = 0; j < tasks[i].devices; j++) {
      const Cost usual = measure((Request){tasks[i].task, tasks[i].usual, .model = models[j]}),
                 large = measure((Request){tasks[i].task, 10 * tasks[i].usual, .model = models[j]});
      const double growth = slack * pow(10, tasks[i].power);
      too_costly += !(large.seconds <= growth * usual.seconds + spare_seconds &&
                      large.mebibytes <= growth * usual.mebibytes);
    }
  }
  assert_int_equal(too_costly, 0);
}

static void what_is_past_a_limit_is_refused_within_the_caps(void **) {
  static const Request requests[] = {{dense_product, 1 << 16, "h100", "2^62"},
                                     {reversal, 65, "h100", "limit is 64"},
                                     {strip, RICCI_MAX_INPUTS + 1, "h100", "numInputs"},
                                     {lattice, 56, "h100", "2^62"},
                                     {full_of_blocks, 700, "h100", "pairs"},
                                     {one_block, 1 << 24, "h100", "2^"},
                                     {streamed_product, 1500000, nullptr, "pieces"},
                                     {product_on_ranks, 4097, nullptr, "4096"}};
  int failed = 0;
  for (int i = 0; i < COUNT_OF(requests); i++) {
    puts(requests[i].refusal);
    failed += isnan(measure(requests[i]).seconds);
  }
  assert_int_equal(failed, 0);
}

int main(void) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  setenv("RICCI_DEVICE", "cpu", 1);
  const struct CMUnitTest tests[] = {cmocka_unit_test(ten_times_the_size_costs_no_more_than_it_must),
                                     cmocka_unit_test(what_is_past_a_limit_is_refused_within_the_caps)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
