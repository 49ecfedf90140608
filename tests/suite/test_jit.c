/* JIT with the real NVRTC, and the kernel cache's file. Kernels last as long as the process, so each test has
 * extents of its own. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/jit.h"
#include "suite/suite.h"
#include "support/container.h"

enum { HINTS_AND_HEURISTICS = 4 | 8 };

static atomic_int compiled, failed, missed;

static void listen(int32_t, const char *, const char *message) {
  compiled += strncmp(message, "compiled ", strlen("compiled ")) == 0;
  missed += strstr(message, "libnvrtc is missing") != nullptr;
  if (!strstr(message, "NVRTC failed")) return;
  failed++;
  puts(message);
}

static int set_up(void **) {
  compiled = failed = missed = 0;
  return cutensorHandleResizePlanCache(handle, 64) || cutensorLoggerSetFile(nullptr) ||
         cutensorLoggerSetCallback(listen) || cutensorLoggerSetMask(HINTS_AND_HEURISTICS);
}

static int tear_down(void **) {
  return failed || cutensorLoggerSetMask(0) || cutensorLoggerSetCallback(nullptr) ||
         cutensorLoggerSetFile(stdout);
}

static bool on_gpu(void) { return device.kind == RICCI_DEVICE_GPU; }

static bool has_nvrtc(void) {
  void *library = dlopen("libnvrtc.so.13", RTLD_LAZY);
  if (!library) library = dlopen("libnvrtc.so.12", RTLD_LAZY);
  return library && dlsym(library, "nvrtcGetCUBIN");
}

static void need_jit(void) {
  if (!on_gpu()) skip_because("it needs a GPU");
  if (!has_nvrtc()) skip_because("it needs NVRTC");
}

static MockJit *emulated_jit(void) {
  need_jit();
  if (!on_emulator()) skip_because("it needs the emulator's clock");
  return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "mock_jit");
}

static Case with_jit(Kind kind, Type type, const char *modes, const char *extents) {
  Case problem = case_of(kind, type, modes, extents);
  problem.jit = true;
  return problem;
}

static Case product(int extent) {
  char extents[64];
  snprintf(extents, sizeof extents, "a=%d b=12 c=6 k=8", extent);
  return with_jit(CONTRACTION, F64, "bka,kc->abc", extents);
}

/* The direct, tall and tile kernels are never compiled. Nor is any on the CPU, so any rank will do. */
static int compilable_rank(Case problem) {
  if (!on_gpu()) return 0;
  problem.jit = false;
  const Candidates all = call_sample_candidates(handle, &problem, MAX_CANDIDATES);
  int i = 0;
  while (i < all.count && !strstr("map short fold box conveyor", all.candidate[i].strategy)) i++;
  assert_true(i < all.count);
  return all.candidate[i].rank;
}

/* Returns whether the plan kept a compiled kernel. */
static bool run_right(Case problem) {
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_right(&trial, trial_run(&trial, compilable_rank(problem)));
  const bool kept = strstr(trial.description, "compiled for this problem");
  trial_end(&trial);
  return kept;
}

/* Of two executions, once the plan is cached. */
static int compiled_launches(Case problem) {
  run_right(problem);
  const int before = emulated_jit()->launches;
  run_right(problem);
  return emulated_jit()->launches - before;
}

static void each_kind_of_kernel_compiles_in_every_type(void **) {
  need_jit();
  static const Type types[] = {F16, BF16, F32, F64, C32, C64, I32};
  for (int t = 0; t < COUNT_OF(types); t++) {
    const Case problems[] = {with_jit(BINARY, types[t], "abc,cba->cba", "a=33 b=70 c=50"),
                             with_jit(REDUCTION, types[t], "abc->b", "a=33 b=70 c=50"),
                             with_jit(CONTRACTION, types[t], "bka,kc->abc", "a=70 b=12 c=6 k=8"),
                             with_jit(CONTRACTION, types[t], "bka,kc->abc", "a=200 b=40 c=24 k=16")};
    for (int i = 0; i < COUNT_OF(problems); i++) {
      compiled = 0;
      run_right(problems[i]);
      assert_true(compiled > 0);
    }
  }
}

static void a_kernel_serves_any_scalars(void **) {
  emulated_jit();
  Case problems[] = {product(100), with_jit(BINARY, F32, "ab,ba->ba", "a=300 b=200"),
                     with_jit(REDUCTION, C32, "ab->b", "a=300 b=200")};
  for (int i = 0; i < COUNT_OF(problems); i++) {
    const int launches = compiled_launches(problems[i]);
    assert_true(launches >= 2);
    problems[i].scalar[A] = value_of(F32, -3);
    problems[i].scalar[C] = value_of(F32, 0.25);
    assert_int_equal(compiled_launches(problems[i]), launches);
  }
}

static void a_launch_with_other_constants_is_left_alone(void **) {
  emulated_jit();
  Case problem = with_jit(PERMUTATION, F32, "abc->acb", "a=512 b=16 c=16");
  assert_int_equal(compiled_launches(problem), 2);
  problem.tensor[A].offset = 1;
  assert_int_equal(compiled_launches(problem), 0);
}

/* C's copy to the workspace has the kernel and grid of D's copy back, and is launched only if C is read. */
static void like_passes_are_told_apart(void **) {
  emulated_jit();
  Case problem = case_of(CONTRACTION, F64, "amcb,nbca->mn", "m=128 n=238 a=3 b=3 c=16");
  const Candidates sample = call_sample_candidates(handle, &problem, MAX_CANDIDATES);
  problem.jit = true;
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  for (int i = 0; i < sample.count; i++)
    if (strcmp(sample.candidate[i].strategy, "repack") == 0)
      assert_right(&trial, trial_run(&trial, sample.candidate[i].rank));
  trial_end(&trial);
  assert_true(compiled > 0);
}

static void a_slower_kernel_is_dropped(void **) {
  emulated_jit()->is_slow = true;
  const int launches = compiled_launches(product(101));
  emulated_jit()->is_slow = false;
  assert_int_equal(compiled, 1);
  assert_int_equal(launches, 0);
}

static void nothing_is_compiled_unasked_or_twice(void **) {
  need_jit();
  Case plain = product(102);
  plain.jit = false;
  run_right(plain);
  assert_int_equal(compiled, 0);
  run_right(product(102));
  assert_false(run_right(plain));
  assert_success(cutensorHandleResizePlanCache(handle, 64));
  run_right(product(102));
  assert_int_equal(compiled, 1);
}

static void *plan_product(void *extent) {
  const Case problem = product(*(int *)extent);
  cutensorPlan_t plan = nullptr;
  return call_plan(handle, &problem, compilable_rank(problem), &plan) || cutensorDestroyPlan(plan) ? nullptr
                                                                                                   : extent;
}

static void threads_compile_side_by_side(void **) {
  need_jit();
  int extents[] = {103, 104, 105, 103};
  pthread_t threads[COUNT_OF(extents)];
  for (int i = 0; i < COUNT_OF(extents); i++)
    assert_int_equal(pthread_create(&threads[i], nullptr, plan_product, &extents[i]), 0);
  for (int i = 0; i < COUNT_OF(extents); i++) {
    void *done = nullptr;
    pthread_join(threads[i], &done);
    assert_non_null(done);
  }
  for (int i = 0; i < COUNT_OF(extents); i++) run_right(product(extents[i]));
  assert_int_equal(compiled, 3);
}

static void with_no_compiler_the_precompiled_kernel_serves(void **) {
  if (on_gpu() && has_nvrtc()) skip_because("NVRTC is there");
  assert_false(run_right(product(106)));
  assert_int_equal(missed, on_gpu() ? 1 : 0);
}

/* A kernel cache's file, and its bytes. */
typedef struct {
  ScratchFile file;
  unsigned char *contents;
  size_t bytes;
} Saved;

/* From another process, so that this one lacks the product's kernel. A real driver does not outlive a fork.
 */
static Saved saved_by_child(int extent) {
  emulated_jit();
  Saved saved = {.file = scratch_file()};
  const pid_t child = fork();
  if (child == 0) _exit(!plan_product(&extent) || cutensorWriteKernelCacheToFile(handle, saved.file.path));
  int result = -1;
  waitpid(child, &result, 0);
  assert_int_equal(result, 0);
  struct stat facts;
  assert_int_equal(stat(saved.file.path, &facts), 0);
  saved.contents = allocate(facts.st_size, 1);
  FILE *file = fopen(saved.file.path, "rb");
  assert_non_null(file);
  saved.bytes = fread(saved.contents, 1, (size_t)facts.st_size, file);
  fclose(file);
  return saved;
}

static cutensorStatus_t read_back(const Saved *saved, size_t bytes) {
  FILE *file = fopen(saved->file.path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(saved->contents, 1, bytes, file), bytes);
  fclose(file);
  return cutensorReadKernelCacheFromFile(handle, saved->file.path);
}

/* Changes a byte as another writer would, with a checksum to match. */
static void forge(const Saved *saved, size_t offset, int change) {
  saved->contents[offset] += change;
  container_seal(saved->contents, saved->bytes);
}

static void expect_compilations(Saved *saved, int extent, int count) {
  assert_int_equal(remove(saved->file.path), 0);
  free(saved->contents);
  assert_true(run_right(product(extent)));
  assert_int_equal(compiled, count);
}

static void a_saved_kernel_is_not_compiled_again(void **) {
  Saved saved = saved_by_child(110);
  assert_success(read_back(&saved, saved.bytes));
  expect_compilations(&saved, 110, 0);
}

static void a_damaged_file_adds_nothing(void **) {
  Saved saved = saved_by_child(111);
  assert_refused(read_back(&saved, 3), IO_ERROR, "not one of Ricci's kernel caches");
  assert_refused(read_back(&saved, ORIGIN_AT), IO_ERROR, "truncated or corrupt");
  assert_refused(read_back(&saved, saved.bytes - 1), IO_ERROR, "truncated or corrupt");
  saved.contents[saved.bytes / 2]++;
  assert_refused(read_back(&saved, saved.bytes), IO_ERROR, "truncated or corrupt");
  saved.contents[saved.bytes / 2]--;
  forge(&saved, COUNT_AT, 1);
  assert_refused(read_back(&saved, saved.bytes), IO_ERROR, "truncated or corrupt");
  forge(&saved, COUNT_AT, -2);
  assert_refused(read_back(&saved, saved.bytes), IO_ERROR, "truncated or corrupt");
  forge(&saved, FORMAT_AT, 1);
  assert_refused(read_back(&saved, saved.bytes), INVALID_VALUE, "has format");
  expect_compilations(&saved, 111, 1);
}

static void another_releases_kernels_are_compiled_afresh(void **) {
  Saved saved = saved_by_child(112);
  forge(&saved, ORIGIN_AT, 1);
  assert_success(read_back(&saved, saved.bytes));
  expect_compilations(&saved, 112, 1);
}

/* The newest kernel comes first in the file. */
static void another_architectures_kernels_are_compiled_afresh(void **) {
  Saved saved = saved_by_child(113);
  static const char mark[] = "/* For sm_";
  const unsigned char *recipe = memmem(saved.contents, saved.bytes, mark, strlen(mark));
  assert_non_null(recipe);
  forge(&saved, (size_t)(recipe - saved.contents) + strlen(mark), -1);
  assert_success(read_back(&saved, saved.bytes));
  expect_compilations(&saved, 113, 1);
}

static void the_file_works_on_any_device(void **) {
  const ScratchFile file = scratch_file();
  assert_success(cutensorReadKernelCacheFromFile(handle, file.path));
  assert_success(cutensorHandleWritePlanCacheToFile(handle, file.path));
  assert_refused(cutensorReadKernelCacheFromFile(handle, file.path), IO_ERROR, "kernel caches");
  assert_int_equal(remove(file.path), 0);
  assert_refused(cutensorReadKernelCacheFromFile(handle, file.path), IO_ERROR, file.path);
  assert_success(cutensorWriteKernelCacheToFile(handle, file.path));
  assert_success(cutensorReadKernelCacheFromFile(handle, file.path));
  assert_int_equal(remove(file.path), 0);
  assert_refused(cutensorWriteKernelCacheToFile(handle, P_tmpdir), IO_ERROR, "not a regular file");
  assert_refused(cutensorWriteKernelCacheToFile(handle, nullptr), INVALID_VALUE, "filename");
  assert_refused(cutensorReadKernelCacheFromFile(nullptr, file.path), INVALID_VALUE, "handle");
}

#define jit_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int run_jit(void) {
  const struct CMUnitTest tests[] = {
      jit_test(the_file_works_on_any_device),
      jit_test(with_no_compiler_the_precompiled_kernel_serves),
      jit_test(nothing_is_compiled_unasked_or_twice),
      jit_test(a_kernel_serves_any_scalars),
      jit_test(a_launch_with_other_constants_is_left_alone),
      jit_test(like_passes_are_told_apart),
      jit_test(a_slower_kernel_is_dropped),
      jit_test(threads_compile_side_by_side),
      jit_test(a_saved_kernel_is_not_compiled_again),
      jit_test(a_damaged_file_adds_nothing),
      jit_test(another_releases_kernels_are_compiled_afresh),
      jit_test(another_architectures_kernels_are_compiled_afresh),
      jit_test(each_kind_of_kernel_compiles_in_every_type),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
