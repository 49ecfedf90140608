/* Every operation on the caller's streams, and in its graphs. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "suite/driver.h"
#include "suite/suite.h"

enum { NON_BLOCKING = 1, CAPTURE_MODE_GLOBAL = 0 };

/* Each call reads what the one before wrote, with no wait between them. Both results are exact. */
static void calls_on_a_stream_keep_their_order(void **) {
  const char *extents = on_emulator() ? "i=48 j=48 k=48" : "i=384 j=384 k=384";
  static const Type types[] = {F16, F32, F64, C32};
  for (int t = 0; t < COUNT_OF(types); t++) {
    Type type = types[t];
    static Job there, back, round;
    begin_jobs_on_one_plan(&there, 1,
                           &(Recipe){"there", DENSE, PERMUTATION, type, "ij->ji", .extents = extents});
    begin_jobs_on_one_plan(&back, 1,
                           &(Recipe){"back", DENSE, CONTRACTION, type, "ki,kj->ij", .extents = extents});
    int64_t side = there.trial.problem.tensor[A].extent[0];
    for (int64_t i = 0; i < side * side; i++) {
      value_store(type, trial_input(&there.trial, A, i), value_of(type, (double)(i % 101)));
      value_store(type, trial_input(&back.trial, B, i), value_of(type, (i / side + 1) % side == i % side));
    }
    assert_success(buffer_upload(&there.trial.buffer[A], there.trial.buffer[A].host));
    assert_success(buffer_upload(&back.trial.buffer[B], back.trial.buffer[B].host));
    /* A round transposes A, then transposes it back with its columns moved along by one. */
    round = back;
    round.pointers.tensor[A] = there.pointers.tensor[D];
    round.pointers.tensor[D] = there.pointers.tensor[A];
    for (int64_t i = 0; i < side; i++) {
      assert_success(job_run(&there, nullptr));
      assert_success(job_run(&round, nullptr));
    }
    assert_success(job_run(&there, nullptr));
    assert_success(job_run(&back, nullptr));
    verify_and_end_jobs(&there, 1);
    verify_and_end_jobs(&back, 1);
  }
}

static void a_plan_runs_on_several_streams_at_once(void **) {
  enum { ROUNDS = 20 };
  if (!on_real_gpu()) skip_because("it needs a real GPU");
  static Job jobs[4];
  cudaStream_t streams[COUNT_OF(jobs)];
  push_primary_context(device.ordinal);
  for (int i = 0; i < COUNT_OF(jobs); i++) DRIVER(cuStreamCreate, &streams[i], NON_BLOCKING, 0);
  for (int number = 0; number < RECIPE_COUNT; number++) {
    begin_jobs_on_one_plan(jobs, COUNT_OF(jobs), &recipes[number]);
    for (int i = 0; i < ROUNDS * COUNT_OF(jobs); i++)
      assert_success(job_run(&jobs[i % COUNT_OF(jobs)], streams[i % COUNT_OF(jobs)]));
    verify_and_end_jobs(jobs, COUNT_OF(jobs));
  }
  for (int i = 0; i < COUNT_OF(jobs); i++) DRIVER(cuStreamDestroy_v2, streams[i], 0, 0);
  pop_context();
}

static void every_run_gives_the_same_bits(void **) {
  static Job job;
  for (int number = 0; number < RECIPE_COUNT; number++) {
    begin_jobs_on_one_plan(&job, 1, &recipes[number]);
    const Buffer *output = job_output(&job);
    char *first = allocate(output->bytes, 1), *later = allocate(output->bytes, 1);
    for (int run = 0; run < (on_emulator() || SANITIZED ? 2 : 100); run++) {
      assert_success(job_reset(&job));
      assert_success(job_run(&job, nullptr));
      assert_success(buffer_download(output, run ? later : first));
      if (run && memcmp(first, later, (size_t)output->bytes) != 0)
        fail_msg("Run %d of '%s' gives other bits", run, recipes[number].name);
    }
    free(first);
    free(later);
    verify_and_end_jobs(&job, 1);
  }
}

/* The handle and the plan are made during the capture too. */
static void capture_and_replay(const Recipe *recipe) {
  static Job job;
  void *stream = nullptr, *graph = nullptr, *executable = nullptr;
  push_primary_context(device.ordinal);
  DRIVER(cuStreamCreate, &stream, NON_BLOCKING, 0);
  assert_success(job_begin(&job, handle, recipe, 0));
  DRIVER(cuStreamBeginCapture_v2, stream, CAPTURE_MODE_GLOBAL, 0);
  assert_success(cutensorCreate(&job.handle));
  assert_success(job_plan(&job));
  assert_success(job_run(&job, stream));
  DRIVER(cuStreamEndCapture, stream, &graph, 0);
  DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0);
  /* Had anything run outside the graph, the second replay would lack it. */
  for (int replay = 0; replay < 2; replay++) {
    assert_success(job_reset(&job));
    DRIVER(cuGraphLaunch, executable, stream, 0);
    assert_true(job_verify(&job));
  }
  DRIVER(cuGraphExecDestroy, executable, 0, 0);
  DRIVER(cuGraphDestroy, graph, 0, 0);
  DRIVER(cuStreamDestroy_v2, stream, 0, 0);
  assert_success(cutensorDestroy(job.handle));
  job_end(&job);
  pop_context();
}

static void every_operation_can_be_captured(void **) {
  if (!on_real_gpu()) skip_because("it needs a real GPU");
  for (int number = 0; number < RECIPE_COUNT; number++) capture_and_replay(&recipes[number]);
}

static void the_first_operation_is_captured(void **) {
  if (!on_real_gpu()) skip_because("it needs a real GPU");
  capture_and_replay(&recipes[options.first % RECIPE_COUNT]);
}

static void every_operation_can_be_captured_in_a_new_process(void **) {
  if (!on_real_gpu()) skip_because("it needs a real GPU");
  pid_t children[RECIPE_COUNT];
  for (int number = 0; number < RECIPE_COUNT; number++) {
    char first[32];
    snprintf(first, sizeof first, "--first=%d", number);
    char *arguments[] = {(char *)options.program, "first-call", first, nullptr};
    assert_int_equal(posix_spawn(&children[number], "/proc/self/exe", nullptr, nullptr, arguments, environ),
                     0);
  }
  for (int number = 0; number < RECIPE_COUNT; number++) {
    int result = -1;
    waitpid(children[number], &result, 0);
    if (result) fail_msg("'%s' ended with status %#x", recipes[number].name, result);
  }
}

int run_streams(void) {
  const struct CMUnitTest streams[] = {
      cmocka_unit_test(calls_on_a_stream_keep_their_order),
      cmocka_unit_test(a_plan_runs_on_several_streams_at_once),
      cmocka_unit_test(every_run_gives_the_same_bits),
      cmocka_unit_test(every_operation_can_be_captured),
      cmocka_unit_test(every_operation_can_be_captured_in_a_new_process),
  };
  return cmocka_run_group_tests(streams, nullptr, nullptr);
}

int run_first_call(void) {
  const struct CMUnitTest first_call[] = {cmocka_unit_test(the_first_operation_is_captured)};
  return cmocka_run_group_tests(first_call, nullptr, nullptr);
}
