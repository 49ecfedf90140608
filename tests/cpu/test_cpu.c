/* Threads, fork, memory and the environment. The library reads its environment once, so every check runs in
 * a child of a process that has never opened the CPU. */
#include <dirent.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/cmocka.h"
#include "support/random.h"
#include "support/trial.h"

enum { CHILD_SECONDS = 300, MESSAGE_BYTES = 256, CALLERS = 4, FORKS = 10, MAX_SCRATCH_KIB = 22 << 10 };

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
  char message[MESSAGE_BYTES];
} * report;

static cutensorHandle_t handle;

static bool succeeds_in_child(bool (*check)(void)) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on with the tests in the child */
    alarm(CHILD_SECONDS);
    _exit(check() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool open_cpu(void) {
  ricciDeviceInfo_t info;
  bool opened = !ricciCreate(&handle, "cpu") && !ricciGetDeviceInfo(handle, &info);
  snprintf(report->message, MESSAGE_BYTES, "%s", opened ? info.name : ricciGetLastError());
  return opened;
}

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *entry; tasks && (entry = readdir(tasks));) count += entry->d_name[0] != '.';
  if (tasks) closedir(tasks);
  return count;
}

static Case large_case(int index) {
  Case problem = case_of(large[index].kind, large[index].type, large[index].modes, large[index].extents);
  if (problem.kind == PERMUTATION) return problem;
  problem.scalar[C] = value_of(case_scalar_type(&problem), 0.5);
  problem.tensor[C].in_place = true;
  return problem;
}

static bool is_right(Case problem) {
  Trial trial;
  bool right = !trial_begin(&trial, handle, &problem) && trial_run(&trial, 0);
  if (!right) trial_report(&trial, stderr);
  trial_end(&trial);
  return right;
}

/* A hash of the output's bits, or 0 after a failure. */
static uint64_t digest_of(Case problem) {
  Trial trial;
  Pointers pointers = {0};
  cutensorPlan_t plan = NULL;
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
  for (int i = 0; i < COUNT_OF(large); i++)
    if (!(report->digest[i] = digest_of(large_case(i)))) return false;
  report->threads = count_threads();
  return true;
}

static void any_thread_count_gives_the_same_bits(void **state) {
  (void)state;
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

static void small_problems_start_no_threads(void **state) {
  (void)state;
  assert_true(succeeds_in_child(small_cases_stay_on_one_thread));
}

/* With two threads, the helper may use all but one of the processors that the caller may, who keeps them all.
 */
static bool helper_lacks_one_processor(void) {
  cpu_set_t before, own, helpers;
  if (sched_getaffinity(0, sizeof before, &before) || !open_cpu() || !digest_of(large_case(0))) return false;
  DIR *tasks = opendir("/proc/self/task");
  CPU_ZERO(&helpers);
  for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
    pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
    if (thread > 0 && thread != getpid()) sched_getaffinity(thread, sizeof helpers, &helpers);
  }
  if (tasks) closedir(tasks);
  CPU_AND(&helpers, &helpers, &before);
  return !sched_getaffinity(0, sizeof own, &own) && CPU_EQUAL(&own, &before) &&
         CPU_COUNT(&helpers) == (CPU_COUNT(&before) > 1 ? CPU_COUNT(&before) - 1 : 1);
}

static void helpers_keep_off_the_callers_processor(void **state) {
  (void)state;
  setenv("OMP_NUM_THREADS", "2", 1);
  assert_true(succeeds_in_child(helper_lacks_one_processor));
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
  if (!open_cpu() || !(expected_digest = digest_of(large_case(0)))) return false;
  pthread_t callers[CALLERS];
  for (int i = 0; i < CALLERS; i++)
    if (pthread_create(&callers[i], NULL, call_until_stopped, NULL)) return false;
  for (int i = 0; i < CALLERS; i++)
    if (digest_of(large_case(0)) != expected_digest) differed = true;
  stopping = true;
  for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], NULL);
  return !differed;
}

static void callers_may_have_their_own_threads(void **state) {
  (void)state;
  assert_true(succeeds_in_child(callers_agree));
}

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
  return NULL;
}

static bool child_has_its_own_pool(void) {
  return digest_of(large_case(0)) == expected_digest && count_threads() > 1;
}

static bool children_of_a_busy_parent_agree(void) {
  kept.problem = large_case(0);
  atomic_bool started = false;
  pthread_t caller;
  if (!open_cpu() || !(expected_digest = digest_of(kept.problem)) ||
      trial_begin(&kept.trial, handle, &kept.problem) || trial_upload(&kept.trial, &kept.pointers) ||
      call_plan(handle, &kept.problem, 0, &kept.plan) || !succeeds_in_child(child_has_its_own_pool) ||
      pthread_create(&caller, NULL, run_kept_until_stopped, &started))
    return false;
  while (!started) sched_yield();
  for (int i = 0; i < FORKS; i++)
    if (!succeeds_in_child(child_has_its_own_pool)) differed = true;
  stopping = true;
  pthread_join(caller, NULL);
  return !differed && digest_of(large_case(0)) == expected_digest;
}

static void the_pool_survives_fork(void **state) {
  (void)state;
  assert_true(succeeds_in_child(children_of_a_busy_parent_agree));
}

/* The rows overlap, so a small buffer holds 2^30 terms. Adding them in turn would stop growing at 2^21. */
static bool long_sum_is_accurate(void) {
  enum { SIDE = 1 << 15 };
  static float terms[2 * SIDE];
  const float term = 0.1F;
  float sum = NAN;
  for (int i = 0; i < COUNT_OF(terms); i++) terms[i] = term;
  Case problem = case_of(REDUCTION, F32, "ab->", "a=32768 b=32768");
  problem.tensor[A].stride[1] = 1;
  problem.tensor[A].null_strides = false;
  cutensorPlan_t plan = NULL;
  return open_cpu() && !call_plan(handle, &problem, 0, &plan) &&
         !call_execute(handle, &problem, plan, &(Pointers){.tensor = {terms, NULL, &sum, &sum}}) &&
         fabs(sum / ((double)term * SIDE * SIDE) - 1) < 16 * type_facts[F32].roundoff;
}

static void a_billion_terms_are_summed_pairwise(void **state) {
  (void)state;
  assert_true(succeeds_in_child(long_sum_is_accurate));
}

/* Each output has just over 8 MiB. */
static bool streamed_cases_are_right(void) {
  Case narrowed = case_of(PERMUTATION, C64, "abc->bac", "a=103 b=101 c=101");
  narrowed.tensor[D].type = C32;
  Case updated = case_of(CONTRACTION, C64, "kac,kb->abc", "a=67 b=89 c=88 k=3");
  updated.scalar[C] = value_of(C64, 2);
  updated.tensor[D].offset = 1;
  return open_cpu() && is_right(narrowed) && is_right(updated) &&
         is_right(case_of(BINARY, C64, "b,abc->abc", "a=83 b=79 c=81"));
}

static void large_outputs_are_streamed_intact(void **state) {
  (void)state;
  assert_true(succeeds_in_child(streamed_cases_are_right));
}

/* Lines of the output go straight to it, or through a buffer if it is narrowed. The second size is streamed.
 */
static bool maps_by_lines_are_right(void) {
  static const char *const sizes[] = {"a=131 b=67 c=3", "a=331 b=203 c=16"};
  bool right = open_cpu();
  for (int i = 0; right && i < COUNT_OF(sizes); i++) {
    Case plain = case_of(TRINARY, F64, "bac,ac,abc->abc", sizes[i]), updated = plain, narrowed = plain;
    plain.inner = CUTENSOR_OP_MUL;
    plain.outer = CUTENSOR_OP_MAX;
    plain.tensor[D].offset = 3;
    Case added = plain;
    added.outer = CUTENSOR_OP_ADD;
    updated.tensor[C].in_place = true;
    narrowed.tensor[C].type = narrowed.tensor[D].type = F32;
    right = is_right(plain) && is_right(added) && is_right(updated) && is_right(narrowed);
  }
  return right;
}

static void maps_run_along_the_lines_of_a_tile(void **state) {
  (void)state;
  assert_true(succeeds_in_child(maps_by_lines_are_right));
}

/* C aligns a complex number as it does one part, so a number may straddle two cache lines. */
static bool straddling_products_are_right(void) {
  enum { COUNT = 1 << 20 };
  _Alignas(64) static float x[2 * COUNT], product[2 * COUNT + 1];
  for (int i = 0; i < 2 * COUNT; i++) x[i] = (float)(i % 251);
  Case problem = case_of(BINARY, C32, "a,a->a", "a=1048576");
  problem.outer = CUTENSOR_OP_MUL;
  cutensorPlan_t plan = NULL;
  bool right = open_cpu() && !call_plan(handle, &problem, 0, &plan) &&
               !call_execute(handle, &problem, plan, &(Pointers){.tensor = {x, NULL, x, product + 1}});
  for (int i = 0; right && i < 2 * COUNT; i += 2)
    right = product[i + 1] == x[i] * x[i] - x[i + 1] * x[i + 1] && product[i + 2] == 2 * x[i] * x[i + 1];
  return right;
}

static void a_streamed_complex_number_may_straddle_lines(void **state) {
  (void)state;
  assert_true(succeeds_in_child(straddling_products_are_right));
}

/* A product of bfloat16 matrices into floats. Only step `k` of the sum is not 0, but for a 1 at step 0 if
 * asked. */
static float lone_product(double a, double b, int k, bool adds_one) {
  enum { SIDE = 20, DEPTH = 701 };
  static uint16_t factor[2][SIDE * DEPTH];
  static float sums[SIDE * SIDE];
  memset(factor, 0, sizeof factor);
  value_store(BF16, &factor[A][k * SIDE], value_of(BF16, a));
  value_store(BF16, &factor[B][k], value_of(BF16, b));
  for (int i = A; adds_one && i <= B; i++) value_store(BF16, factor[i], value_of(BF16, 1));
  Case problem = case_of(CONTRACTION, BF16, "ak,kb->ab", "a=20 b=20 k=701");
  problem.tensor[C].type = problem.tensor[D].type = F32;
  cutensorPlan_t plan = NULL;
  bool ran = !call_plan(handle, &problem, 0, &plan) &&
             !call_execute(handle, &problem, plan, &(Pointers){.tensor = {factor[A], factor[B], sums, sums}});
  cutensorDestroyPlan(plan);
  return ran ? sums[0] : NAN;
}

/* The dot-product instruction takes subnormal numbers for 0, and always rounds to nearest. */
static bool bfloat16_products_are_plain(void) {
  static const double factors[][2] = {{0x1p-130, 0x1p100}, {0x1p100, -0x1p-133}, {0x1p-70, 0x1p-70},
                                      {0x1p-56, 0x1p-80},  {-0x1p-80, 0x1p-56},  {0x1p-56, 0x1p-56}};
  static const int steps[] = {0, 1, 351, 700};
  bool plain = open_cpu();
  for (int i = 0; i < COUNT_OF(factors); i++)
    for (int j = 0; plain && j < COUNT_OF(steps); j++)
      plain = lone_product(factors[i][0], factors[i][1], steps[j], false) == factors[i][0] * factors[i][1];
  return plain && lone_product(0x1p-20, 0x1p-20, 1, true) == 1 && !fesetround(FE_UPWARD) &&
         lone_product(0x1p-20, 0x1p-20, 1, true) == 1 + 0x1p-23F;
}

static void bfloat16_products_keep_subnormals_and_the_rounding_mode(void **state) {
  (void)state;
  assert_true(succeeds_in_child(bfloat16_products_are_plain));
}

static bool plan_is_frugal(const Case *problem) {
  cutensorPlan_t plan = NULL;
  if (call_plan(handle, problem, 0, &plan)) return false;
  char *description = plan_description(plan);
  const char *scratch = strstr(description, " with ");
  bool frugal = scratch && strtol(scratch + strlen(" with "), NULL, 10) <= MAX_SCRATCH_KIB;
  if (!frugal) fputs(description, stderr);
  free(description);
  cutensorDestroyPlan(plan);
  return frugal;
}

/* Split sums take 8 MiB more, and rounding to whole pages 2. */
static bool huge_plans_are_frugal(void) {
  static const char *const modes[] = {"akc,kbc->abc", "cak,cbk->cab", "kac,bck->bca", "kca,kbc->cba"};
  Random random = {1};
  bool frugal = open_cpu();
  for (int i = 0; frugal && i < 20000; i++) {
    long extent[4];
    for (int j = 0; j < COUNT_OF(extent); j++)
      extent[j] = random_int(&random, 1, 1 << random_int(&random, 1, 14));
    char extents[MESSAGE_BYTES];
    snprintf(extents, sizeof extents, "a=%ld b=%ld c=%ld k=%ld", extent[0], extent[1], extent[2], extent[3]);
    Case problem =
        case_of(CONTRACTION, random_int(&random, 0, TYPE_COUNT - 1), modes[i % COUNT_OF(modes)], extents);
    frugal = plan_is_frugal(&problem);
  }
  return frugal;
}

static void a_thread_needs_under_32_mib(void **state) {
  (void)state;
  assert_true(succeeds_in_child(huge_plans_are_frugal));
}

static void the_environment_is_read_as_typed(void **state) {
  (void)state;
  static const struct {
    const char *threads, *isa, *message;
    bool opens;
  } settings[] = {
      {" 5 \r\n", " Portable\r\n", "(portable, 5 threads)", true},
      {"6,2", "", ", 6 threads)", true},
      {"1", "AVX512", ", 1 thread)", true},
      {" ", "portable", "(portable, ", true},
      {"0", "", "OMP_NUM_THREADS is '0'", false},
      {"4 cores", "", "OMP_NUM_THREADS is '4 cores'", false},
      {"2", "sse9", "RICCI_CPU_ISA is 'sse9'", false},
      {"2", "avx2 avx512", "RICCI_CPU_ISA is 'avx2 avx512'", false},
  };
  for (int i = 0; i < COUNT_OF(settings); i++) {
    setenv("OMP_NUM_THREADS", settings[i].threads, 1);
    setenv("RICCI_CPU_ISA", settings[i].isa, 1);
    assert_int_equal(succeeds_in_child(open_cpu), settings[i].opens);
    assert_contains(report->message, settings[i].message);
  }
}

static int set_environment(void **state) {
  (void)state;
  return setenv("OMP_NUM_THREADS", "3", 1) || unsetenv("RICCI_CPU_ISA");
}

int main(void) {
  report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (report == MAP_FAILED) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(any_thread_count_gives_the_same_bits, set_environment),
      cmocka_unit_test_setup(small_problems_start_no_threads, set_environment),
      cmocka_unit_test_setup(helpers_keep_off_the_callers_processor, set_environment),
      cmocka_unit_test_setup(callers_may_have_their_own_threads, set_environment),
      cmocka_unit_test_setup(the_pool_survives_fork, set_environment),
      cmocka_unit_test_setup(a_billion_terms_are_summed_pairwise, set_environment),
      cmocka_unit_test_setup(large_outputs_are_streamed_intact, set_environment),
      cmocka_unit_test_setup(maps_run_along_the_lines_of_a_tile, set_environment),
      cmocka_unit_test_setup(a_streamed_complex_number_may_straddle_lines, set_environment),
      cmocka_unit_test_setup(bfloat16_products_keep_subnormals_and_the_rounding_mode, set_environment),
      cmocka_unit_test_setup(a_thread_needs_under_32_mib, set_environment),
      cmocka_unit_test_setup(the_environment_is_read_as_typed, set_environment),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
