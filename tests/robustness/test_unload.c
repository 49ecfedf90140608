/* Usage: test_unload LIBRARY. Closes the library while its threads and objects live, and opens it again. It
 * ends with nothing destroyed, and with another thread inside a call. */
#include <dlfcn.h>
#include <pthread.h>
#include <ricci.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIDE = 1024, ROUNDS = 3 };

static void *library, *data;
static cutensorHandle_t handle;
static cutensorPlan_t plan;
static atomic_int calls;

#define CALL(function, ...) ((typeof(function) *)dlsym(library, #function))(__VA_ARGS__)

static void require(int holds, const char *what) {
  if (holds) return;
  printf("Failed: %s\n", what);
  exit(EXIT_FAILURE);
}

#define MUST(function, ...) require(!CALL(function, __VA_ARGS__), #function)

/* Big enough for the CPU's threads. */
static void plan_transposition(void) {
  cutensorTensorDescriptor_t matrix = nullptr;
  cutensorOperationDescriptor_t operation = nullptr;
  MUST(cutensorCreate, &handle);
  MUST(cutensorCreateTensorDescriptor, handle, &matrix, 2, (int64_t[]){SIDE, SIDE}, nullptr, CUDA_R_32F, 0);
  MUST(cutensorCreatePermutation, handle, &operation, matrix, (int32_t[]){0, 1}, CUTENSOR_OP_IDENTITY, matrix,
       (int32_t[]){1, 0}, nullptr);
  MUST(cutensorCreatePlan, handle, &plan, operation, nullptr, 0);
  MUST(cutensorDestroyOperationDescriptor, operation);
  MUST(cutensorDestroyTensorDescriptor, matrix);
  MUST(ricciAllocate, handle, 2 * sizeof(float[SIDE][SIDE]), &data);
}

static cutensorStatus_t transpose(void) {
  return CALL(cutensorPermute, handle, plan, &(float){1}, data, (float *)data + (size_t)SIDE * SIDE, nullptr);
}

/* Once the driver has shut down, its calls fail. */
static void *transpose_for_ever(void *) {
  for (;; calls++) (void)transpose();
  return nullptr;
}

int main(int argc, char **argv) {
  require(argc == 2, "the one argument is the library");
  for (int round = 1; round <= ROUNDS; round++) {
    library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    require(library != nullptr, argv[1]);
    if (!handle) plan_transposition();
    float marker = (float)round, moved = 0;
    MUST(ricciCopy, handle, (float *)data + 1, &marker, sizeof marker);
    require(!transpose(), "cutensorPermute");
    MUST(ricciCopy, handle, &moved, (float *)data + (size_t)SIDE * (SIDE + 1), sizeof moved);
    require(moved == marker, "the result");
    if (round == ROUNDS) break;
    require(!transpose() && dlclose(library) == 0, "dlclose");
    usleep(20000);
  }
  pthread_t thread;
  require(pthread_create(&thread, nullptr, transpose_for_ever, nullptr) == 0, "pthread_create");
  while (calls < 2) usleep(1000);
  return EXIT_SUCCESS;
}
