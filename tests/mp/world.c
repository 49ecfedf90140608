/* Usage: test_mp mpi|nccl COUNT [SCALE [FIRST]], under launch.sh. RICCI_DEVICE chooses the device. The first
 * failure aborts its rank, and so ends them all. */
#include "mp/world.h"

#include <dlfcn.h>
#include <stdlib.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "mp/nccl_setup.h"

enum { EXIT_SKIPPED = 77, STREAM_NON_BLOCKING = 1 };

Options options;
/* The reference's buffers are on the CPU, whatever the device. */
cutensorHandle_t handle;
ricciDeviceInfo_t device;
World world;

Planned plan_within(cutensorMpHandle_t mp, cutensorMpOperationDescriptor_t operation, uint64_t limit) {
  Planned planned = {};
  cutensorMpPlanPreference_t preference = nullptr;
  assert_success(cutensorMpCreatePlanPreference(mp, &preference, CUTENSORMP_ALGO_DEFAULT, limit, 0));
  assert_success(cutensorMpCreatePlan(mp, &planned.plan, operation, preference));
  assert_success(cutensorMpDestroyPlanPreference(preference));
  assert_success(cutensorMpDestroyOperationDescriptor(operation));
  assert_success(cutensorMpPlanGetAttribute(mp, planned.plan, CUTENSORMP_PLAN_REQUIRED_WORKSPACE_DEVICE,
                                            &planned.bytes, sizeof planned.bytes));
  assert_true(planned.bytes <= limit);
  assert_success(ricciAllocate(world.memory, planned.bytes, &planned.workspace));
  assert_success(ricciMpDescribePlan(planned.plan, planned.description, sizeof planned.description, nullptr));
  return planned;
}

void planned_destroy(Planned *planned) {
  assert_success(cutensorMpDestroyPlan(planned->plan));
  assert_success(ricciFree(world.memory, planned->workspace));
}

static void *function_in(void *library, const char *name) {
  void *function = dlsym(library, name);
  if (!function) abort();
  return function;
}

#define CALL_AS(type, library, name, ...)                                                                    \
  assert_int_equal(((typeof(type) *)function_in(library, #name))(__VA_ARGS__), 0)
#define CALL_NCCL(library, name, ...) CALL_AS(typeof(name), library, name, __VA_ARGS__)
typedef int DriverFunction(void *, int);

/* They stay until the process ends. */
static void *driver;
static cudaStream_t stream;

static void enter_gpu(void) {
  void *context = nullptr;
  driver = dlopen("libcuda.so.1", RTLD_LAZY);
  CALL_AS(DriverFunction, driver, cuDevicePrimaryCtxRetain, &context, device.ordinal);
  CALL_AS(DriverFunction, driver, cuCtxPushCurrent_v2, context, 0);
  CALL_AS(DriverFunction, driver, cuStreamCreate, &stream, STREAM_NON_BLOCKING);
}

void capture_begin(void) { CALL_AS(DriverFunction, driver, cuStreamBeginCapture_v2, stream, 0); }

void capture_end(void) {
  void *graph = nullptr;
  CALL_AS(int(void *, void **), driver, cuStreamEndCapture, stream, &graph);
}

static void open_nccl(void *nccl) {
  NcclId id = {{}};
  if (world.rank == 0) CALL_NCCL(nccl, ncclGetUniqueId, &id);
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  CALL_NCCL(nccl, ncclCommInitRank, &world.nccl, world.size, id, world.rank);
  assert_refused(cutensorMpCreate(&world.mp, world.nccl, device.ordinal + 1, stream), INVALID_VALUE,
                 "the communicator is on GPU");
  assert_success(cutensorMpCreate(&world.mp, world.nccl, device.ordinal, stream));
}

static void start_mpi(void) {
  assert_refused(ricciMpCreateMpi(&world.mp, MPI_COMM_WORLD, nullptr, nullptr), NOT_INITIALIZED, "MPI_Init");
#ifdef __SANITIZE_ADDRESS__
  __lsan_disable();
#endif
  MPI_Init(nullptr, nullptr);
#ifdef __SANITIZE_ADDRESS__
  __lsan_enable();
#endif
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  assert_in_range(world.size, 1, MOST_RANKS);
}

#ifdef __SANITIZE_ADDRESS__
/* Open MPI's own leaks. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
  return "leak:libpmix\nleak:libevent\nleak:libopen-pal\nleak:libopen-rte\nleak:libmpi.so\nleak:/mca_\n";
}
#endif

static int skip_for(const char *reason) {
  printf("Skipped: %s\n", reason);
  return EXIT_SKIPPED;
}

int main(int argc, char **argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (argc < 3 || setenv("CMOCKA_TEST_ABORT", "1", 1)) return EXIT_FAILURE;
  cutensorStatus_t status = cutensorCreate(&world.memory);
  if (status == CUTENSOR_STATUS_NOT_SUPPORTED) return skip_for(ricciGetLastError());
  assert_success(status);
  assert_success(ricciGetDeviceInfo(world.memory, &device));
  assert_success(ricciCreate(&handle, "cpu"));
  void *nccl = nullptr;
  if (strcmp(argv[1], "nccl") == 0) {
    nccl = dlopen("libnccl.so.2", RTLD_LAZY);
    if (!nccl) return skip_for("there is no NCCL");
  }
  if (device.kind == RICCI_DEVICE_GPU) enter_gpu();
  start_mpi();
  if (nccl)
    open_nccl(nccl);
  else
    assert_success(ricciMpCreateMpi(&world.mp, MPI_COMM_WORLD, nullptr, stream));
  test_objects();
  long count = strtol(argv[2], nullptr, 10);
  test_random(argc > 4 ? strtol(argv[4], nullptr, 10) : count * world.size, count,
              argc > 3 ? strtod(argv[3], nullptr) : 0.02);
  if (world.rank == 0) printf("Passed on %d ranks of %s, over %s\n", world.size, device.name, argv[1]);
  assert_success(cutensorMpDestroy(world.mp));
  if (nccl) CALL_NCCL(nccl, ncclCommDestroy, world.nccl);
  cutensorDestroy(world.memory);
  cutensorDestroy(handle);
  world = (World){};
#ifdef __SANITIZE_ADDRESS__
  /* Before Open MPI unloads the modules that the suppressions name. */
  __lsan_do_leak_check();
#endif
  return MPI_Finalize();
}
