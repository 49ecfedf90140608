/* What the CPU back end takes from its process: memory, the environment, and leave to use AMX. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "child.h"
#include "support/random.h"

enum { MESSAGE_BYTES = 256, MAX_SCRATCH_KIB = 22 << 10 };

static char *message; /* from a child */

static bool plan_is_frugal(const Case *problem) {
  cutensorPlan_t plan = nullptr;
  if (call_plan(handle, problem, 0, &plan)) return false;
  char *description = plan_description(plan);
  const char *scratch = strstr(description, " with ");
  bool frugal = scratch && strtol(scratch + strlen(" with "), nullptr, 10) <= MAX_SCRATCH_KIB;
  if (!frugal) fputs(description, stderr);
  free(description);
  cutensorDestroyPlan(plan);
  return frugal;
}

/* Split sums take 8 MiB more, and rounding to whole pages 2. */
static bool huge_plans_are_frugal(void) {
  static const char *const modes[] = {"akc,kbc->abc", "cak,cbk->cab", "kac,bck->bca", "kca,kbc->cba"};
  Random random = {1};
  Case mostly_padding = case_of(CONTRACTION, F32, "kca,kbc->cba", "a=11017 b=15534 c=16119 k=2");
  bool frugal = open_cpu() && plan_is_frugal(&mostly_padding);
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

static void a_thread_needs_under_32_mib(void **) { assert_true(succeeds_in_child(huge_plans_are_frugal)); }

static bool opens_with_message(void) {
  ricciDeviceInfo_t info;
  bool opened = open_cpu() && !ricciGetDeviceInfo(handle, &info);
  snprintf(message, MESSAGE_BYTES, "%s", opened ? info.name : ricciGetLastError());
  return opened;
}

static void the_environment_is_read_as_typed(void **) {
  static const struct {
    const char *threads, *isa, *message;
    bool opens;
  } settings[] = {
      {" 5 \r\n", " Portable\r\n", "(portable, 5 threads)", true},
      {"6,2", "", ", 6 threads)", true},
      {"1", "AVX512", ", 1 thread)", true},
      {"1", "amx", ", 1 thread)", true},
      {" ", "portable", "(portable, ", true},
      {"0", "", "OMP_NUM_THREADS is '0'", false},
      {"4 cores", "", "OMP_NUM_THREADS is '4 cores'", false},
      {"2", "sse9", "RICCI_CPU_ISA is 'sse9'", false},
      {"2", "avx2 avx512", "RICCI_CPU_ISA is 'avx2 avx512'", false},
  };
  for (int i = 0; i < COUNT_OF(settings); i++) {
    setenv("OMP_NUM_THREADS", settings[i].threads, 1);
    setenv("RICCI_CPU_ISA", settings[i].isa, 1);
    assert_int_equal(succeeds_in_child(opens_with_message), settings[i].opens);
    assert_contains(message, settings[i].message);
  }
  unsetenv("RICCI_CPU_ISA");
  setenv("OMP_WAIT_POLICY", "lazy", 1);
  assert_false(succeeds_in_child(opens_with_message));
  assert_contains(message, "OMP_WAIT_POLICY is 'lazy'");
}

static bool may_use_amx(void) {
#ifdef __x86_64__
  enum { GET_PERMISSIONS = 0x1022, TILE_DATA = 18 };
  uint64_t permitted = 0;
  return syscall(SYS_arch_prctl, GET_PERMISSIONS, &permitted) == 0 && permitted >> TILE_DATA & 1;
#else
  return false;
#endif
}

static bool product_is_right(Type type) {
  return is_right(case_of(CONTRACTION, type, "ak,kb->ab", "a=70 b=50 k=90"));
}

static bool asks_only_for_bfloat16(void) {
  return open_cpu() && product_is_right(F32) && !may_use_amx() && product_is_right(BF16) && may_use_amx();
}

/* AMX's registers alone would fill this stack. */
static bool does_without_leave(void) {
  static char stack[8192];
  return !sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, nullptr) && open_cpu() &&
         product_is_right(BF16) && !may_use_amx();
}

static void amx_is_asked_for_when_needed_and_may_be_refused(void **) {
  assert_true(succeeds_in_child(opens_with_message));
  if (!strstr(message, "(amx")) skip();
  assert_true(succeeds_in_child(asks_only_for_bfloat16));
  assert_true(succeeds_in_child(does_without_leave));
  setenv("RICCI_CPU_ISA", "avx512bf16", 1);
  assert_true(succeeds_in_child(opens_with_message));
  assert_contains(message, "(avx512,");
}

int main(void) {
  message = share_with_children(MESSAGE_BYTES);
  if (!message) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(a_thread_needs_under_32_mib, set_environment),
      cmocka_unit_test_setup(the_environment_is_read_as_typed, set_environment),
      cmocka_unit_test_setup(amx_is_asked_for_when_needed_and_may_be_refused, set_environment),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
