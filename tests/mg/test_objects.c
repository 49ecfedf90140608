/* Workspaces, rounding across chunks, and bad input. */
#include "mg/machine.h"

enum { HOST = CUTENSOR_MG_DEVICE_HOST, SIDE = 64 };

static Machine machine;
static const int32_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};

static cutensorMgTensorDescriptor_t matrix(int64_t rows, int64_t columns, int32_t place,
                                           cudaDataType_t type) {
  cutensorMgTensorDescriptor_t desc = nullptr;
  assert_success(cutensorMgCreateTensorDescriptor(machine.handle, &desc, 2, (int64_t[]){rows, columns},
                                                  nullptr, nullptr, nullptr, nullptr, 1, &place, type));
  return desc;
}

static cutensorMgContractionDescriptor_t product(int64_t side, int64_t sum, int32_t place,
                                                 cudaDataType_t type) {
  cutensorMgTensorDescriptor_t a = matrix(side, sum, place, type), b = matrix(sum, side, place, type),
                               d = matrix(side, side, place, type);
  cutensorMgContractionDescriptor_t desc = nullptr;
  assert_success(cutensorMgCreateContractionDescriptor(machine.handle, &desc, a, ik, b, kj, d, ij, d, ij,
                                                       CUTENSOR_COMPUTE_32F));
  cutensorMgDestroyTensorDescriptor(a);
  cutensorMgDestroyTensorDescriptor(b);
  cutensorMgDestroyTensorDescriptor(d);
  return desc;
}

static void tensors_on_one_device_need_no_workspace(void **) {
  cutensorMgContractionDescriptor_t desc = product(SIDE, SIDE, 0, CUDA_R_32F);
  cutensorMgContractionPlan_t plan = nullptr;
  assert_success(cutensorMgCreateContractionPlan(machine.handle, &plan, desc, nullptr, (int64_t[]){0, 0}, 0));
  cutensorMgDestroyContractionPlan(plan);
  cutensorMgDestroyContractionDescriptor(desc);
}

static void huge_host_tensors_share_a_bounded_workspace(void **) {
  const int64_t side = 200000, gibibyte = 1 << 30;
  cutensorMgContractionDescriptor_t desc = product(side, side, HOST, CUDA_R_32F);
  int64_t device_bytes[2], host_bytes;
  assert_success(cutensorMgContractionGetWorkspace(machine.handle, desc, nullptr, CUTENSOR_WORKSPACE_DEFAULT,
                                                   device_bytes, &host_bytes));
  for (int i = 0; i < 2; i++) assert_in_range(device_bytes[i], gibibyte / 2, 4 * gibibyte);
  assert_in_range(host_bytes, 1, gibibyte / 8);
  cutensorMgContractionPlan_t plan = nullptr;
  assert_refused(cutensorMgCreateContractionPlan(machine.handle, &plan, desc, nullptr, device_bytes, 0),
                 INSUFFICIENT_WORKSPACE, "host workspace of 0 bytes");
  assert_refused(cutensorMgCreateContractionPlan(machine.handle, &plan, desc, nullptr, device_bytes, -1),
                 INVALID_VALUE, "negative");
  assert_refused(
      cutensorMgContractionGetWorkspace(machine.handle, desc, nullptr, 4, device_bytes, &host_bytes),
      INVALID_VALUE, "preference is 4");
  cutensorMgDestroyContractionDescriptor(desc);
}

/* In bf16, 2^16 and a chunk of under 256 ones add up to 2^16. */
static void a_split_sum_is_rounded_once(void **) {
  enum { TERMS = 4097, WORKSPACE = 2048 };
  static uint16_t a[TERMS], b[TERMS];
  for (int k = 0; k < TERMS; k++) value_store(BF16, &a[k], value_of(BF16, k ? 1 : 256));
  memcpy(b, a, sizeof b);
  cutensorMgContractionDescriptor_t desc = product(1, TERMS, HOST, CUDA_R_16BF);
  cutensorMgContractionPlan_t plan = nullptr;
  assert_success(cutensorMgCreateContractionPlan(machine.handle, &plan, desc, nullptr,
                                                 (int64_t[]){WORKSPACE, WORKSPACE}, WORKSPACE));
  Memory workspace = memory_allocate(0, WORKSPACE),
         staging = memory_allocate(CUTENSOR_MG_DEVICE_HOST_PINNED, WORKSPACE);
  uint16_t d = 0;
  const void *of_a[] = {a}, *of_b[] = {b}, *misaligned[] = {(char *)b + 1};
  void *of_d[] = {&d}, *workspaces[] = {workspace.pointer, nullptr};
  const float one = 1, zero = 0;
#define CONTRACT(alpha, b, d, device, host)                                                                  \
  cutensorMgContraction(machine.handle, plan, alpha, of_a, b, &zero, nullptr, d, device, host, nullptr)
  assert_refused(CONTRACT(nullptr, of_b, of_d, workspaces, staging.pointer), INVALID_VALUE, "alpha is NULL");
  assert_refused(CONTRACT(&one, nullptr, of_d, workspaces, staging.pointer), INVALID_VALUE, "ptrB is NULL");
  assert_refused(CONTRACT(&one, misaligned, of_d, workspaces, staging.pointer), INVALID_VALUE, "not aligned");
  assert_refused(CONTRACT(&one, of_b, (void *[]){nullptr}, workspaces, staging.pointer), INVALID_VALUE,
                 "ptrD[0] is NULL");
  assert_refused(CONTRACT(&one, of_b, (void *[]){b}, workspaces, staging.pointer), INVALID_VALUE,
                 "ptrB[0] is also");
  assert_refused(CONTRACT(&one, of_b, of_d, nullptr, staging.pointer), INVALID_VALUE,
                 "deviceWorkspace[0] is NULL");
  assert_refused(CONTRACT(&one, of_b, of_d, workspaces, nullptr), INVALID_VALUE, "hostWorkspace is NULL");
  assert_int_equal(d, 0);
  assert_success(CONTRACT(&one, of_b, of_d, workspaces, staging.pointer));
  assert_true(value_is(BF16, value_load(BF16, &d), 65536 + 4096));
  memory_free(&workspace);
  memory_free(&staging);
  cutensorMgDestroyContractionPlan(plan);
  cutensorMgDestroyContractionDescriptor(desc);
}

/* Both ways: the source's blocks go to the devices, and come home side by side, as rows with gaps. */
static void long_pinned_rows_need_no_host_workspace(void **) {
  enum { ROWS = 200, COLUMNS = 7, BLOCK = 100, BYTES = ROWS * COLUMNS * sizeof(int32_t) };
  if (device.kind != RICCI_DEVICE_GPU) skip_because("only a GPU has a copy engine");
  cutensorMgTensorDescriptor_t desc[2] = {matrix(ROWS, COLUMNS, CUTENSOR_MG_DEVICE_HOST_PINNED, CUDA_R_32I)};
  assert_success(cutensorMgCreateTensorDescriptor(machine.handle, &desc[1], 2, (int64_t[]){ROWS, COLUMNS},
                                                  nullptr, (int64_t[]){BLOCK, COLUMNS}, nullptr,
                                                  (int32_t[]){2, 1}, 2, machine.ordinal, CUDA_R_32I));
  Memory host = memory_allocate(CUTENSOR_MG_DEVICE_HOST_PINNED, BYTES), shard[2];
  for (int i = 0; i < 2; i++) shard[i] = memory_allocate(machine.ordinal[i], BYTES / 2);
  void *pointers[2][2] = {{host.pointer}, {shard[0].pointer, shard[1].pointer}};
  int32_t *whole = pointers[0][0], second[BLOCK * COLUMNS];
  for (int i = 0; i < ROWS * COLUMNS; i++) whole[i] = i;
  for (int from = 0; from < 2; from++) {
    cutensorMgCopyDescriptor_t copy = nullptr;
    cutensorMgCopyPlan_t plan = nullptr;
    assert_success(cutensorMgCreateCopyDescriptor(machine.handle, &copy, desc[!from], ij, desc[from], ij));
    assert_success(cutensorMgCreateCopyPlan(machine.handle, &plan, copy, (int64_t[]){0, 0}, 0));
    assert_success(cutensorMgCopy(machine.handle, plan, pointers[!from], (const void **)pointers[from],
                                  nullptr, nullptr, machine.stream));
    if (from == 0) memset(whole, 0, BYTES);
    cutensorMgDestroyCopyPlan(plan);
    cutensorMgDestroyCopyDescriptor(copy);
  }
  for (int i = 0; i < ROWS * COLUMNS; i++) assert_int_equal(whole[i], i);
  memory_read(&shard[1], second);
  for (int i = 0; i < BLOCK * COLUMNS; i++) assert_int_equal(second[i], i / BLOCK * ROWS + BLOCK + i % BLOCK);
  for (int i = 0; i < 2; i++) {
    memory_free(&shard[i]);
    cutensorMgDestroyTensorDescriptor(desc[i]);
  }
  memory_free(&host);
}

static void bad_handles_and_finds_are_refused(void **) {
  cutensorMgHandle_t other = nullptr;
  assert_refused(cutensorMgCreate(&other, 0, (int32_t[]){0}), INVALID_VALUE, "numDevices is 0");
  assert_refused(cutensorMgCreate(&other, 1, nullptr), INVALID_VALUE, "devices is NULL");
  assert_refused(cutensorMgCreate(&other, 1, (int32_t[]){HOST}), INVALID_VALUE, "devices[0] is -1");
  if (device.kind == RICCI_DEVICE_GPU)
    assert_refused(cutensorMgCreate(&other, 2, (int32_t[]){0, 99}), INVALID_VALUE, "no GPU 99");
  assert_refused(cutensorMgDestroy((cutensorMgHandle_t)handle), INVALID_VALUE, "must be an Mg handle");
  assert_success(cutensorMgDestroy(nullptr));
  cutensorMgContractionFind_t find = nullptr;
  assert_refused(cutensorMgCreateContractionFind(machine.handle, &find, 3), INVALID_VALUE, "algo is 3");
  assert_success(cutensorMgCreateContractionFind(machine.handle, &find, CUTENSORMG_ALGO_DEFAULT));
  assert_refused(cutensorMgContractionFindSetAttribute(machine.handle, find, 0, "", 1), INVALID_VALUE,
                 "no attributes");
  assert_success(cutensorMgDestroyContractionFind(find));
}

static cutensorStatus_t describe_vector(cutensorMgTensorDescriptor_t *desc, int64_t extent, int64_t block,
                                        int64_t block_stride, int32_t ways, int32_t first, int32_t second) {
  return cutensorMgCreateTensorDescriptor(machine.handle, desc, 1, &extent, nullptr, &block, &block_stride,
                                          &ways, 2, (int32_t[]){first, second}, CUDA_R_32F);
}

static void bad_layouts_are_refused(void **) {
  cutensorMgTensorDescriptor_t desc = nullptr;
  assert_refused(describe_vector(&desc, -8, 2, 2, 2, 0, 0), INVALID_VALUE, "extent[0] is -8");
  assert_refused(describe_vector(&desc, 8, 0, 2, 2, 0, 0), INVALID_VALUE, "blockSize[0] is 0");
  assert_refused(describe_vector(&desc, 8, 2, 2, 0, 0, 0), INVALID_VALUE, "deviceCount[0] is 0");
  assert_refused(describe_vector(&desc, 8, 2, 2, 3, 0, 0), INVALID_VALUE, "numDevices is 2");
  assert_refused(describe_vector(&desc, 8, 2, INT64_MAX, 2, 0, 0), NOT_SUPPORTED, "2^62");
  assert_refused(describe_vector(&desc, 8, 2, 2, 2, 0, HOST), INVALID_VALUE, "wholly on the host");
  assert_refused(describe_vector(&desc, 8, 2, 2, 2, 0, 7), INVALID_VALUE, "devices[1] is 7");
  assert_null(desc);
}

static void bad_operations_are_refused(void **) {
  cutensorMgTensorDescriptor_t square = matrix(8, 8, 0, CUDA_R_32F), wide = matrix(8, 9, 0, CUDA_R_32F),
                               replicated = nullptr, overlapping = nullptr;
  assert_success(describe_vector(&replicated, 8, 2, 2, 1, 0, 0));
  assert_success(describe_vector(&overlapping, 8, 2, 1, 2, 0, 0));
  cutensorMgCopyDescriptor_t copy = nullptr;
  assert_refused(cutensorMgCreateCopyDescriptor(machine.handle, &copy, square, ij, wide, ij), INVALID_VALUE,
                 "'j'");
  assert_refused(cutensorMgCreateCopyDescriptor(machine.handle, &copy, square, ij, square, nullptr),
                 INVALID_VALUE, "modesSrc is NULL");
  assert_refused(cutensorMgCreateCopyDescriptor(machine.handle, &copy, overlapping, ij, replicated, ij),
                 INVALID_VALUE, "overlaps itself");
  assert_refused(
      cutensorMgCreateCopyDescriptor(machine.handle, &copy, replicated, ij, square, (int32_t[]){'i', 'i'}),
      NOT_SUPPORTED, "repeated");
  Machine other = machine_open(1);
  assert_refused(cutensorMgCreateCopyDescriptor(other.handle, &copy, square, ij, square, ij), INVALID_VALUE,
                 "other devices");
  machine_close(&other);
  cutensorMgContractionDescriptor_t desc = nullptr;
  assert_refused(cutensorMgCreateContractionDescriptor(machine.handle, &desc, square, ik, square, kj,
                                                       replicated, ij, replicated, ij, CUTENSOR_COMPUTE_32F),
                 NOT_SUPPORTED, "2 replicas");
  assert_refused(cutensorMgCreateContractionDescriptor(machine.handle, &desc, square, ik, square, kj, square,
                                                       ij, square, ij, 3),
                 INVALID_VALUE, "compute is 3");
  cutensorMgTensorDescriptor_t all[] = {square, wide, replicated, overlapping};
  for (int i = 0; i < COUNT_OF(all); i++) assert_success(cutensorMgDestroyTensorDescriptor(all[i]));
}

static int open_machine(void **) {
  machine = machine_open(2);
  return 0;
}

static int close_machine(void **) {
  machine_close(&machine);
  return 0;
}

int run_mg_objects(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(tensors_on_one_device_need_no_workspace),
                                     cmocka_unit_test(huge_host_tensors_share_a_bounded_workspace),
                                     cmocka_unit_test(a_split_sum_is_rounded_once),
                                     cmocka_unit_test(long_pinned_rows_need_no_host_workspace),
                                     cmocka_unit_test(bad_handles_and_finds_are_refused),
                                     cmocka_unit_test(bad_layouts_are_refused),
                                     cmocka_unit_test(bad_operations_are_refused)};
  return cmocka_run_group_tests(tests, open_machine, close_machine);
}
