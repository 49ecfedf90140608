/* A GPU calls no work that would wait on a captured stream. */
#include "emulator/capture.h"

#include "cuda/driver.h"
#include "cuda/services.h"
#include "support/cmocka.h"

static const Device gpu = {.is_gpu = true, .ordinal = 0};

static int capture_mode(void) {
  int mode = 0;
  cuThreadExchangeStreamCaptureMode(&mode);
  int current = mode;
  cuThreadExchangeStreamCaptureMode(&mode);
  return current;
}

static Status count_call(void *calls) {
  assert_int_equal(capture_mode(), CU_STREAM_CAPTURE_MODE_RELAXED);
  ++*(int *)calls;
  return CUTENSOR_STATUS_SUCCESS;
}

static bool calls_work_on(void *stream) {
  int calls = 0, mode = capture_mode();
  bool called = false;
  assert_int_equal(gpu_services.unless_capturing(&gpu, stream, count_call, &calls, &called),
                   CUTENSOR_STATUS_SUCCESS);
  assert_int_equal(calls, called);
  assert_int_equal(capture_mode(), mode);
  return called;
}

static void work_waits_for_the_capture_to_end(void **) {
  int count = 0, stream = 0, other_stream = 0;
  assert_int_equal(driver_start(&count), CUTENSOR_STATUS_SUCCESS);
  assert_int_equal(cuStreamBeginCapture_v2(&stream, 0), CUDA_SUCCESS);
  assert_false(calls_work_on(&stream));
  assert_false(calls_work_on(nullptr));
  assert_true(calls_work_on(&other_stream));
  void *graph = nullptr;
  assert_int_equal(cuStreamEndCapture(&stream, &graph), CUDA_SUCCESS);
  assert_true(calls_work_on(&stream));
  assert_true(calls_work_on(nullptr));
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(work_waits_for_the_capture_to_end)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
