/* libcutensorMg and libcutensorMp under bad arguments and many threads, on the CPU and then the emulator. It
 * is also run under ThreadSanitizer. */
#include <pthread.h>
#include <stdlib.h>

#include "robustness/distributed.h"
#include "robustness/spread.h"

enum { THREADS = 16 };

Options options;
cutensorHandle_t handle;
ricciDeviceInfo_t device;

void attempt_begin(void) {}

/* cmocka cannot fail in a thread. */
void insist_on(bool holds, const char *what) {
  if (holds) return;
  printf("Failed: %s. The last error: %s\n", what, ricciGetLastError());
  exit(EXIT_FAILURE);
}

bool attempt_has_failed(const char *call, cutensorStatus_t status) {
  insist_on(!status, call);
  return false;
}

static void *work(void *number) {
  ((intptr_t)number % 2 ? spread_over_devices : spread_over_ranks)(getenv("RICCI_DEVICE"));
  return nullptr;
}

static void threads_work_with_a_handle_each(void **) {
  pthread_t threads[THREADS];
  for (intptr_t i = 0; i < THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], nullptr, work, (void *)i), 0);
  for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], nullptr), 0);
}

static int run_on(const char *name) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(threads_work_with_a_handle_each),
                                     cmocka_unit_test(each_argument_of_mg_is_checked),
                                     cmocka_unit_test(each_argument_of_mp_is_checked)};
  setenv("RICCI_DEVICE", name, 1);
  INSIST(cutensorCreate(&handle));
  const int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
  INSIST(cutensorDestroy(handle));
  return failed;
}

int main(void) {
  const bool has_emulator =
      !ricciCreate(&handle, "gpu") && !ricciGetDeviceInfo(handle, &device) && on_emulator();
  cutensorDestroy(handle);
  if (!has_emulator) puts("Skipped on the GPU: it needs the emulator, and a build with GPU kernels");
  return run_on("cpu") || (has_emulator && run_on("gpu"));
}
