/* Usage: test_mg [COUNT [SCALE [FIRST]]], for that many random problems. RICCI_DEVICE chooses the device. */
#include "mg/machine.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { EXIT_SKIPPED = 77, STREAM_NON_BLOCKING = 1 };

Options options;
/* The reference's buffers are on the CPU, whatever the device. */
cutensorHandle_t handle;
ricciDeviceInfo_t device;

static cutensorHandle_t gpu[MOST_GPUS];
static int gpu_count;

static void call_driver(const char *name, intptr_t first, intptr_t second) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  int (*function)(intptr_t, intptr_t) = nullptr;
  *(void **)&function = dlsym(library, name);
  assert_int_equal(function ? function(first, second) : -1, 0);
  dlclose(library);
}

static void enter(int ordinal) {
  void *context = nullptr;
  call_driver("cuDevicePrimaryCtxRetain", (intptr_t)&context, ordinal);
  call_driver("cuCtxPushCurrent_v2", (intptr_t)context, 0);
}

static void call_on(int ordinal, const char *name, intptr_t first, intptr_t second) {
  void *context = nullptr;
  enter(ordinal);
  call_driver(name, first, second);
  call_driver("cuCtxPopCurrent_v2", (intptr_t)&context, 0);
}

Machine machine_open(int count) {
  Machine machine = {.count = count};
  for (int i = 0; i < count; i++) {
    machine.ordinal[i] = i % gpu_count;
    if (device.kind == RICCI_DEVICE_GPU)
      call_on(machine.ordinal[i], "cuStreamCreate", (intptr_t)&machine.stream[i], STREAM_NON_BLOCKING);
  }
  assert_success(cutensorMgCreate(&machine.handle, (uint32_t)count, machine.ordinal));
  return machine;
}

void machine_close(Machine *machine) {
  assert_success(cutensorMgDestroy(machine->handle));
  for (int i = 0; i < machine->count; i++)
    if (machine->stream[i])
      call_on(machine->ordinal[i], "cuStreamDestroy_v2", (intptr_t)machine->stream[i], 0);
}

static bool is_pinned(const Memory *memory) {
  return memory->device == CUTENSOR_MG_DEVICE_HOST_PINNED && on_real_gpu() && memory->bytes > 0;
}

static cutensorHandle_t owner(const Memory *memory) {
  return memory->device < 0 ? handle : gpu[memory->device];
}

Memory memory_allocate(int32_t ordinal, size_t bytes) {
  Memory memory = {ordinal, bytes, nullptr};
  if (is_pinned(&memory))
    call_on(0, "cuMemAllocHost_v2", (intptr_t)&memory.pointer, (intptr_t)bytes);
  else
    assert_success(ricciAllocate(owner(&memory), bytes, (void **)&memory.pointer));
  return memory;
}

void memory_free(Memory *memory) {
  if (is_pinned(memory))
    call_on(0, "cuMemFreeHost", (intptr_t)memory->pointer, 0);
  else
    assert_success(ricciFree(owner(memory), memory->pointer));
}

void memory_write(const Memory *memory, const void *image) {
  assert_success(ricciCopy(owner(memory), memory->pointer, image, memory->bytes));
}

void memory_read(const Memory *memory, void *image) {
  assert_success(ricciCopy(owner(memory), image, memory->pointer, memory->bytes));
}

int main(int argc, char **argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  cutensorStatus_t status = cutensorCreate(&gpu[gpu_count++]);
  if (status) {
    printf("%s: %s\n", status == CUTENSOR_STATUS_NOT_SUPPORTED ? "Skipped" : "Failed", ricciGetLastError());
    return status == CUTENSOR_STATUS_NOT_SUPPORTED ? EXIT_SKIPPED : EXIT_FAILURE;
  }
  ricciGetDeviceInfo(gpu[0], &device);
  gpu_count += !ricciCreate(&gpu[1], device.kind == RICCI_DEVICE_GPU ? "gpu:1" : "cpu");
  printf("Devices: %d of %s\n", gpu_count, device.name);
  if (ricciCreate(&handle, "cpu")) return EXIT_FAILURE;
  int failed = run_mg_objects() + run_mg_random(argc > 1 ? strtol(argv[1], nullptr, 10) : 100,
                                                argc > 2 ? strtod(argv[2], nullptr) : 0.02,
                                                argc > 3 ? strtol(argv[3], nullptr, 10) : 0);
  for (int i = 0; i < gpu_count; i++) cutensorDestroy(gpu[i]);
  cutensorDestroy(handle);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
