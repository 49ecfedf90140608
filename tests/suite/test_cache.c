/* The plan cache, its file, and tuning. Each test has a handle and a file of its own. */
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "suite/suite.h"

static cutensorHandle_t own;
static ScratchFile file;

static int set_up(void **) {
  file = scratch_file();
  return cutensorCreate(&own);
}

static int tear_down(void **) {
  unlink(file.path);
  return cutensorDestroy(own);
}

static Case product(int side) {
  char extents[64];
  snprintf(extents, sizeof extents, "i=%d j=96 k=80", side);
  Case problem = case_of(CONTRACTION, F64, "ik,kj->ij", extents);
  problem.workspace_limit = 0;
  return problem;
}

/* With one attribute of the preference set. */
static cutensorPlan_t plan_with(const Case *problem, cutensorPlanPreferenceAttribute_t attribute,
                                int32_t value) {
  cutensorOperationDescriptor_t operation = nullptr;
  cutensorPlanPreference_t preference = nullptr;
  cutensorPlan_t plan = nullptr;
  assert_success(call_describe(own, problem, &operation));
  assert_success(
      cutensorCreatePlanPreference(own, &preference, CUTENSOR_ALGO_DEFAULT, CUTENSOR_JIT_MODE_NONE));
  assert_success(cutensorPlanPreferenceSetAttribute(own, preference, attribute, &value, sizeof value));
  assert_success(cutensorCreatePlan(own, &plan, operation, preference, problem->workspace_limit));
  cutensorDestroyPlanPreference(preference);
  cutensorDestroyOperationDescriptor(operation);
  return plan;
}

static void plan_sides(int first, int last, cutensorCacheMode_t mode) {
  for (int side = first; side <= last; side++) {
    Case problem = product(side);
    cutensorDestroyPlan(plan_with(&problem, CUTENSOR_PLAN_PREFERENCE_CACHE_MODE, (int32_t)mode));
  }
}

static uint32_t entries(void) {
  cutensorHandle_t reader = nullptr;
  uint32_t count = UINT32_MAX;
  assert_success(cutensorHandleWritePlanCacheToFile(own, file.path));
  assert_success(cutensorCreate(&reader));
  assert_success(cutensorHandleReadPlanCacheFromFile(reader, file.path, &count));
  cutensorDestroy(reader);
  return count;
}

static void the_cache_keeps_each_problem_once_up_to_its_size(void **) {
  plan_sides(1, 5, CUTENSOR_CACHE_MODE_PEDANTIC);
  plan_sides(3, 7, CUTENSOR_CACHE_MODE_PEDANTIC);
  plan_sides(8, 9, CUTENSOR_CACHE_MODE_NONE);
  assert_int_equal(entries(), 7);
  plan_sides(1, 100, CUTENSOR_CACHE_MODE_PEDANTIC);
  assert_int_equal(entries(), 64);
  assert_success(cutensorHandleResizePlanCache(own, 3));
  assert_int_equal(entries(), 0);
  plan_sides(1, 5, CUTENSOR_CACHE_MODE_PEDANTIC);
  assert_int_equal(entries(), 3);
  assert_success(cutensorHandleResizePlanCache(own, 0));
  plan_sides(1, 2, CUTENSOR_CACHE_MODE_PEDANTIC);
  assert_refused(cutensorHandleWritePlanCacheToFile(own, file.path), INVALID_VALUE, "off");
}

/* Runs the plan, checks its result, and destroys it. */
static void use_plan(const Case *problem, cutensorPlan_t plan) {
  Trial trial;
  Pointers pointers;
  assert_success(trial_begin(&trial, own, problem));
  assert_success(trial_upload(&trial, &pointers));
  assert_success(call_execute(own, problem, plan, &pointers));
  cutensorDestroyPlan(plan);
  assert_right(&trial, trial_verify(&trial));
  trial_end(&trial);
}

static void a_plan_outlives_its_entry(void **) {
  Case problem = product(33);
  cutensorPlan_t plan = plan_with(&problem, CUTENSOR_PLAN_PREFERENCE_JIT, CUTENSOR_JIT_MODE_DEFAULT);
  assert_success(cutensorHandleResizePlanCache(own, 1));
  plan_sides(1, 3, CUTENSOR_CACHE_MODE_PEDANTIC);
  use_plan(&problem, plan);
}

static void every_algorithm_gives_the_result(void **) {
  static const int32_t algorithms[] = {
      CUTENSOR_ALGO_DEFAULT_PATIENT, CUTENSOR_ALGO_GETT, CUTENSOR_ALGO_TGETT, CUTENSOR_ALGO_TTGT, 0, 1};
  Case problem = product(70);
  for (int i = 0; i < COUNT_OF(algorithms); i++)
    use_plan(&problem, plan_with(&problem, CUTENSOR_PLAN_PREFERENCE_ALGO, algorithms[i]));
}

static bool is_measured(const Case *problem) {
  cutensorPlan_t plan =
      plan_with(problem, CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE, CUTENSOR_AUTOTUNE_MODE_INCREMENTAL);
  char *description = plan_description(plan);
  bool measured = strstr(description, "measured") != nullptr;
  free(description);
  use_plan(problem, plan);
  return measured;
}

static void tuning_survives_in_the_file_until_it_is_evicted(void **) {
  Case problem = product(256);
  if (call_sample_candidates(handle, &problem, 1).count < 2) skip_because("there is one candidate only");
  assert_false(is_measured(&problem));
  for (int i = 0; i < 5; i++) assert_true(is_measured(&problem));
  assert_int_equal(entries(), 1);
  assert_success(cutensorHandleResizePlanCache(own, 3));
  assert_success(cutensorHandleReadPlanCacheFromFile(own, file.path, nullptr));
  /* Each use makes it the newest again. */
  for (int side = 1; side < 8; side += 2) {
    plan_sides(side, side + 1, CUTENSOR_CACHE_MODE_PEDANTIC);
    assert_true(is_measured(&problem));
  }
  plan_sides(10, 12, CUTENSOR_CACHE_MODE_PEDANTIC);
  assert_false(is_measured(&problem));
}

static void bad_files_leave_the_cache_as_it_was(void **) {
  uint32_t count = 0;
  plan_sides(1, 5, CUTENSOR_CACHE_MODE_PEDANTIC);
  assert_int_equal(entries(), 5);
  assert_success(cutensorHandleResizePlanCache(own, 4));
  plan_sides(1, 2, CUTENSOR_CACHE_MODE_PEDANTIC);
  assert_refused(cutensorHandleReadPlanCacheFromFile(own, file.path, &count), INSUFFICIENT_WORKSPACE,
                 "5 entries");
  assert_int_equal(count, 5);
  for (off_t bytes = 600; bytes >= 0; bytes -= 20) {
    assert_int_equal(truncate(file.path, bytes), 0);
    assert_refused(cutensorHandleReadPlanCacheFromFile(own, file.path, &count), IO_ERROR, file.path);
  }
  assert_int_equal(unlink(file.path), 0);
  assert_refused(cutensorHandleReadPlanCacheFromFile(own, file.path, &count), IO_ERROR, file.path);
  assert_int_equal(entries(), 2);

  char under_a_file[sizeof file.path + 8];
  snprintf(under_a_file, sizeof under_a_file, "%s/cache", file.path);
  assert_refused(cutensorHandleWritePlanCacheToFile(own, under_a_file), IO_ERROR, under_a_file);
}

typedef cutensorStatus_t (*Writer)(cutensorHandle_t, const char *);
static const Writer writers[] = {cutensorHandleWritePlanCacheToFile, cutensorWriteKernelCacheToFile};

static void kill_self(int) { raise(SIGKILL); }

/* In a process whose files can take only so many bytes. Gives its wait status. */
static int write_within(Writer writer, rlim_t bytes, void (*at_the_limit)(int)) {
  const pid_t child = fork();
  if (child == 0) {
    signal(SIGXFSZ, at_the_limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
    _exit((int)writer(own, file.path));
  }
  int result = -1;
  waitpid(child, &result, 0);
  return result;
}

static size_t remove_drafts(void) {
  char pattern[sizeof file.path + 2];
  snprintf(pattern, sizeof pattern, "%s.*", file.path);
  glob_t drafts = {};
  glob(pattern, 0, nullptr, &drafts);
  const size_t count = drafts.gl_pathc;
  for (size_t i = 0; i < count; i++) unlink(drafts.gl_pathv[i]);
  globfree(&drafts);
  return count;
}

static void a_full_disk_or_a_kill_leaves_the_old_file_whole(void **) {
  plan_sides(1, 3, CUTENSOR_CACHE_MODE_PEDANTIC);
  assert_int_equal(entries(), 3);
  plan_sides(4, 60, CUTENSOR_CACHE_MODE_PEDANTIC);
  for (int i = 0; i < COUNT_OF(writers); i++)
    for (rlim_t bytes = 0; bytes <= 150; bytes += 75) {
      assert_int_equal(write_within(writers[i], bytes, SIG_IGN), W_EXITCODE(CUTENSOR_STATUS_IO_ERROR, 0));
      assert_int_equal(remove_drafts(), 0);
      assert_int_equal(write_within(writers[i], bytes, kill_self), W_EXITCODE(0, SIGKILL));
      remove_drafts();
    }
  assert_success(cutensorHandleReadPlanCacheFromFile(own, file.path, nullptr));
  assert_int_equal(entries(), 3);
}

static void a_replaced_file_keeps_its_permissions(void **) {
  for (mode_t mode = 0600; mode <= 0660; mode += 060) {
    struct stat facts;
    assert_int_equal(chmod(file.path, mode), 0);
    assert_success(cutensorHandleWritePlanCacheToFile(own, file.path));
    assert_int_equal(stat(file.path, &facts), 0);
    assert_int_equal(facts.st_mode & ACCESSPERMS, mode);
  }
}

#define WITH_OWN_HANDLE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int run_cache(void) {
  const struct CMUnitTest cache[] = {
      WITH_OWN_HANDLE(the_cache_keeps_each_problem_once_up_to_its_size),
      WITH_OWN_HANDLE(a_plan_outlives_its_entry),
      WITH_OWN_HANDLE(every_algorithm_gives_the_result),
      WITH_OWN_HANDLE(tuning_survives_in_the_file_until_it_is_evicted),
      WITH_OWN_HANDLE(bad_files_leave_the_cache_as_it_was),
      WITH_OWN_HANDLE(a_full_disk_or_a_kill_leaves_the_old_file_whole),
      WITH_OWN_HANDLE(a_replaced_file_keeps_its_permissions),
  };
  return cmocka_run_group_tests(cache, nullptr, nullptr);
}
