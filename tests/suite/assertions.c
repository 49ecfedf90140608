#include <stdlib.h>
#include <unistd.h>

#include "suite/suite.h"

void check_status(cutensorStatus_t got, cutensorStatus_t wanted, const char *cause, const char *file,
                  int line) {
  if (got == wanted) {
    if (wanted) check_contains(ricciGetLastError(), cause, file, line);
    return;
  }
  print_error("%s, not %s: %s\n", cutensorGetErrorString(got), cutensorGetErrorString(wanted),
              got ? ricciGetLastError() : "");
  _fail(file, line);
}

void assert_right(Trial *trial, bool right) {
  if (right) return;
  trial_report(trial, stdout);
  fail();
}

void assert_candidates_right(Trial *trial) {
  Candidates sample = call_sample_candidates(handle, &trial->problem, (int)options.ranks);
  for (int i = 0; i < sample.count; i++) assert_right(trial, trial_run(trial, sample.candidate[i].rank));
}

void assert_case_right(const Case *problem) {
  Trial trial;
  assert_success(trial_begin(&trial, handle, problem));
  assert_candidates_right(&trial);
  trial_end(&trial);
}

void fill_with_ramp(const Trial *trial, TensorIndex index, double start, double step) {
  const Tensor *tensor = &trial->problem.tensor[index];
  for (int64_t i = 0; i < tensor_elements(tensor); i++)
    value_store(tensor->type, trial_input(trial, index, i), value_of(tensor->type, start + (double)i * step));
}

void assert_output_is(const Trial *trial, int64_t element, double value) {
  Type type = trial->problem.tensor[D].type;
  if (value_is(type, trial_output(trial, element), value)) return;
  value_print(stdout, type, trial_output(trial, element));
  fail_msg(" is output %ld, not %.17g", (long)element, value);
}

void begin_jobs_on_one_plan(Job *jobs, int count, const Recipe *recipe) {
  for (int i = 0; i < count; i++) {
    assert_success(job_begin(&jobs[i], handle, recipe, (uint64_t)i));
    if (i == 0) assert_success(job_plan(jobs));
    jobs[i].plan = jobs->plan;
  }
}

void verify_and_end_jobs(Job *jobs, int count) {
  assert_success(cutensorDestroyPlan(jobs->plan));
  for (int i = 0; i < count; i++) {
    jobs[i].plan = nullptr;
    assert_true(job_verify(&jobs[i]));
    job_end(&jobs[i]);
  }
}

ScratchFile scratch_file(void) {
  ScratchFile file;
  const char *folder = getenv("TMPDIR");
  snprintf(file.path, sizeof file.path, "%s/ricci test XXXXXX", folder ? folder : P_tmpdir);
  assert_int_equal(close(mkstemp(file.path)), 0);
  return file;
}
