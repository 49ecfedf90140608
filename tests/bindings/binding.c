/* Usage: test_bindings BINDING LIBRARY INCLUDE_FOLDER */
#include "bindings/binding.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MOST_UPLOADS = 256 };

const char *library_path, *include_folder;
cutensorHandle_t handle;

static void *library, *uploads[MOST_UPLOADS];
static int upload_count;

void load(const char *file) {
  assert_non_null(file);
  library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  if (!library) fail_msg("%s", dlerror());
  CALL(cutensorCreate, &handle);
}

int unload(void **) {
  while (upload_count > 0) CALL(ricciFree, handle, uploads[--upload_count]);
  CALL(cutensorDestroy, handle);
  return dlclose(library);
}

void *symbol(const char *name) {
  void *address = dlsym(library, name);
  if (address) return address;
  printf("The library lacks %s\n", name);
  exit(EXIT_FAILURE);
}

void check_call(cutensorStatus_t got, int wanted, const char *cause, const char *file, int line) {
  const char *message = got ? STATUS_OF(ricciGetLastError, ) : "";
  if ((int)got == wanted && strstr(message, cause)) return;
  print_error("%s, not status %d for '%s': %s\n", STATUS_OF(cutensorGetErrorString, got), wanted, cause,
              message);
  _fail(file, line);
}

void *upload(const void *data, size_t bytes) {
  assert_true(upload_count < MOST_UPLOADS);
  void **memory = &uploads[upload_count++];
  CALL(ricciAllocate, handle, bytes, memory);
  if (data) CALL(ricciCopy, handle, *memory, data, bytes);
  return *memory;
}

void check_holds(const void *memory, const void *wanted, size_t bytes) {
  char got[256];
  assert_true(bytes <= sizeof got);
  CALL(ricciCopy, handle, got, memory, bytes);
  assert_memory_equal(got, wanted, bytes);
}

cutensorTensorDescriptor_t matrix(int64_t rows, int64_t columns, const int64_t *strides, int type,
                                  uint32_t alignment) {
  cutensorTensorDescriptor_t desc = nullptr;
  CALL(cutensorCreateTensorDescriptor, handle, &desc, 2, (int64_t[]){rows, columns}, strides, type,
       alignment);
  return desc;
}

cutensorOperationDescriptor_t product(cutensorTensorDescriptor_t a, int op, cutensorTensorDescriptor_t b,
                                      cutensorTensorDescriptor_t d, cutensorComputeDescriptor_t compute) {
  const int as_is = IDENTITY;
  cutensorOperationDescriptor_t operation = nullptr;
  CALL(cutensorCreateContraction, handle, &operation, a, ik, op, b, kj, as_is, d, ij, as_is, d, ij, compute);
  CALL(cutensorDestroyTensorDescriptor, a);
  CALL(cutensorDestroyTensorDescriptor, b);
  CALL(cutensorDestroyTensorDescriptor, d);
  return operation;
}

Planned plan(cutensorOperationDescriptor_t operation, int algo, int jit) {
  Planned planned = {};
  cutensorPlanPreference_t preference = nullptr;
  uint64_t estimate = 0;
  CALL(cutensorCreatePlanPreference, handle, &preference, algo, jit);
  CALL(cutensorEstimateWorkspaceSize, handle, operation, preference, (int)WORKSPACE_DEFAULT, &estimate);
  CALL(cutensorCreatePlan, handle, &planned.plan, operation, preference, estimate);
  CALL(cutensorPlanGetAttribute, handle, planned.plan, (int)REQUIRED_WORKSPACE, &planned.bytes,
       sizeof planned.bytes);
  assert_true(planned.bytes <= estimate);
  CALL(cutensorDestroyPlanPreference, preference);
  CALL(cutensorDestroyOperationDescriptor, operation);
  planned.workspace = upload(nullptr, planned.bytes);
  return planned;
}

void contract(Planned planned, const void *alpha, const void *a, const void *b, const void *beta, void *d) {
  CALL(cutensorContract, handle, planned.plan, alpha, a, b, beta, d, d, planned.workspace, planned.bytes,
       nullptr);
  CALL(cutensorDestroyPlan, planned.plan);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    int (*run)(void);
  } bindings[] = {
      {"baracuda", run_baracuda}, {"julia", run_julia}, {"singe", run_singe}, {"tenferro", run_tenferro}};
  for (size_t i = 0; argc == 4 && i < sizeof bindings / sizeof *bindings; i++) {
    if (strcmp(argv[1], bindings[i].name) != 0) continue;
    library_path = argv[2];
    include_folder = argv[3];
    return bindings[i].run() ? EXIT_FAILURE : EXIT_SUCCESS;
  }
  puts("Usage: test_bindings baracuda|julia|singe|tenferro LIBRARY INCLUDE_FOLDER");
  return EXIT_FAILURE;
}
