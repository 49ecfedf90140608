/* The CPU's threads: their number, their placement, callers' own threads, and fork. */
#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "child.h"

enum { CALLERS = 4, FORKS = 10 };

/* Each is large enough for several threads. Between them they split sums, block K, M and N, and stream. */
static const struct {
  Kind kind;
  Type type;
  const char *modes, *extents;
} large[] = {
    {CONTRACTION, F32, "ak,kb->ab", "a=530 b=210 k=310"},
    {CONTRACTION, BF16, "ka,kb->ab", "a=20 b=19 k=60000"},
    {CONTRACTION, C32, "cak,kbc->bca", "a=50 b=40 c=30 k=160"},
    {REDUCTION, F32, "ab->", "a=1500 b=1400"},
    {REDUCTION, F64, "abc->ac", "a=70 b=900 c=20"},
    {BINARY, F64, "ab,ba->ba", "a=700 b=500"},
    {PERMUTATION, C64, "abc->cab", "a=91 b=77 c=75"},
    {CONTRACTION, BF16, "ak,kb->ab", "a=300 b=110 k=601"},
};

/* What children tell their parent. */
static struct {
  uint64_t digest[COUNT_OF(large)];
  int threads;
} *report;

/* Returns how many threads the process has, and gives the last one found that is not the main one. */
static int find_threads(pid_t *other) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
    pid_t thread = (pid_t)strtol(entry->d_name, nullptr, 10);
    count += thread > 0;
    if (thread > 0 && thread != getpid()) *other = thread;
  }
  if (tasks) closedir(tasks);
  return count;
}

static int count_threads(void) { return find_threads(&(pid_t){}); }

static Case large_case(int index) {
  Case problem = case_of(large[index].kind, large[index].type, large[index].modes, large[index].extents);
  if (problem.kind == PERMUTATION) return problem;
  problem.scalar[C] = value_of(case_scalar_type(&problem), 0.5);
  problem.tensor[C].in_place = true;
  return problem;
}

/* A hash of the output's bits, or 0 after a failure. */
static uint64_t digest_of(Case problem) {
  Trial trial;
  Pointers pointers = {};
  cutensorPlan_t plan = nullptr;
  uint64_t digest = 0;
  if (!trial_begin(&trial, handle, &problem) && !trial_upload(&trial, &pointers) &&
      !call_plan(handle, &problem, 0, &plan) && !call_execute(handle, &problem, plan, &pointers)) {
    const unsigned char *output = pointers.tensor[D];
    int64_t bytes = tensor_elements(&problem.tensor[D]) * type_facts[problem.tensor[D].type].bytes;
    for (int64_t i = 0; i < bytes; i++) digest = (digest + output[i] + 1) * UINT64_C(0x100000001b3);
  }
  cutensorDestroyPlan(plan);
  trial_end(&trial);
  return digest;
}

static bool large_cases_are_right(void) {
  bool right = open_cpu();
  for (int i = 0; right && i < COUNT_OF(large); i++) right = is_right(large_case(i));
  return right;
}

/* The helpers start under one rounding mode and must then follow another. */
static bool record_digests(void) {
  if (!open_cpu() || !digest_of(large_case(0)) || fesetround(FE_UPWARD)) return false;
  for (int i = 0; i < COUNT_OF(large); i++) {
    report->digest[i] = digest_of(large_case(i));
    if (!report->digest[i]) return false;
  }
  report->threads = count_threads();
  return true;
}

static void any_thread_count_gives_the_same_bits(void **) {
  static const char *const counts[] = {"1", "2", "3", "7"};
  uint64_t first[COUNT_OF(large)];
  for (int i = 0; i < COUNT_OF(counts); i++) {
    setenv("OMP_NUM_THREADS", counts[i], 1);
    assert_true(succeeds_in_child(record_digests));
    assert_int_equal(report->threads, counts[i][0] - '0');
    if (i == 0) memcpy(first, report->digest, sizeof first);
    assert_memory_equal(report->digest, first, sizeof first);
  }
  assert_true(succeeds_in_child(large_cases_are_right));
}

static bool small_cases_stay_on_one_thread(void) {
  return open_cpu() && is_right(case_of(CONTRACTION, F64, "ak,kb->ab", "a=60 b=50 k=40")) &&
         is_right(case_of(PERMUTATION, F32, "ab->ba", "a=200 b=100")) &&
         is_right(case_of(REDUCTION, F32, "ab->b", "a=900 b=50")) && count_threads() == 1;
}

static void small_problems_start_no_threads(void **) {
  assert_true(succeeds_in_child(small_cases_stay_on_one_thread));
}

/* With two threads, the helper may use all but one of the processors that the caller may, who keeps them all.
 */
static bool helper_lacks_one_processor(void) {
  cpu_set_t before, own, helpers;
  if (sched_getaffinity(0, sizeof before, &before) || !open_cpu() || !digest_of(large_case(0))) return false;
  pid_t helper = 0;
  if (find_threads(&helper) != 2 || sched_getaffinity(helper, sizeof helpers, &helpers)) return false;
  CPU_AND(&helpers, &helpers, &before);
  return !sched_getaffinity(0, sizeof own, &own) && CPU_EQUAL(&own, &before) &&
         CPU_COUNT(&helpers) == (CPU_COUNT(&before) > 1 ? CPU_COUNT(&before) - 1 : 1);
}

static void helpers_keep_off_the_callers_processor(void **) {
  setenv("OMP_NUM_THREADS", "2", 1);
  assert_true(succeeds_in_child(helper_lacks_one_processor));
}

/* Whether the process uses under 5 ms of its processors in the next 50. */
static bool rests(void) {
  clock_t before = clock();
  usleep(50000);
  return clock() - before < CLOCKS_PER_SEC / 200;
}

static bool rests_at_once(void) { return open_cpu() && digest_of(large_case(0)) && rests(); }
static bool rests_soon(void) { return open_cpu() && digest_of(large_case(0)) && !usleep(50000) && rests(); }

static void idle_helpers_sleep(void **) {
  assert_true(succeeds_in_child(rests_soon));
  setenv("OMP_WAIT_POLICY", " PASSIVE\r\n", 1);
  assert_true(succeeds_in_child(rests_at_once));
}

static uint64_t expected_digest;
static atomic_bool stopping, differed;

static void *call_until_stopped(void *unused) {
  do {
    if (digest_of(large_case(0)) != expected_digest) differed = true;
  } while (!stopping);
  return unused;
}

static bool callers_agree(void) {
  expected_digest = open_cpu() ? digest_of(large_case(0)) : 0;
  if (!expected_digest) return false;
  pthread_t callers[CALLERS];
  for (int i = 0; i < CALLERS; i++)
    if (pthread_create(&callers[i], nullptr, call_until_stopped, nullptr)) return false;
  for (int i = 0; i < CALLERS; i++)
    if (digest_of(large_case(0)) != expected_digest) differed = true;
  stopping = true;
  for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], nullptr);
  return !differed;
}

static void callers_may_have_their_own_threads(void **) { assert_true(succeeds_in_child(callers_agree)); }

/* A planned problem. Running it allocates nothing, so a fork cannot catch a sanitizer's allocator locked. */
static struct {
  Case problem;
  Trial trial;
  Pointers pointers;
  cutensorPlan_t plan;
} kept;

static bool run_kept(void) { return !call_execute(handle, &kept.problem, kept.plan, &kept.pointers); }

static void *run_kept_until_stopped(void *started) {
  for (; !stopping; *(atomic_bool *)started = true)
    if (!run_kept()) differed = true;
  return nullptr;
}

static bool child_has_its_own_pool(void) {
  return digest_of(large_case(0)) == expected_digest && count_threads() > 1;
}

static bool children_of_a_busy_parent_agree(void) {
  kept.problem = large_case(0);
  atomic_bool started = false;
  pthread_t caller;
  expected_digest = open_cpu() ? digest_of(kept.problem) : 0;
  if (!expected_digest || trial_begin(&kept.trial, handle, &kept.problem) ||
      trial_upload(&kept.trial, &kept.pointers) || call_plan(handle, &kept.problem, 0, &kept.plan) ||
      !succeeds_in_child(child_has_its_own_pool) ||
      pthread_create(&caller, nullptr, run_kept_until_stopped, &started))
    return false;
  while (!started) sched_yield();
  for (int i = 0; i < FORKS; i++)
    if (!succeeds_in_child(child_has_its_own_pool)) differed = true;
  stopping = true;
  pthread_join(caller, nullptr);
  return !differed && digest_of(large_case(0)) == expected_digest;
}

static void the_pool_survives_fork(void **) {
  assert_true(succeeds_in_child(children_of_a_busy_parent_agree));
}

int main(void) {
  report = share_with_children(sizeof *report);
  if (!report) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(any_thread_count_gives_the_same_bits, set_environment),
      cmocka_unit_test_setup(small_problems_start_no_threads, set_environment),
      cmocka_unit_test_setup(helpers_keep_off_the_callers_processor, set_environment),
      cmocka_unit_test_setup(idle_helpers_sleep, set_environment),
      cmocka_unit_test_setup(callers_may_have_their_own_threads, set_environment),
      cmocka_unit_test_setup(the_pool_survives_fork, set_environment),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
