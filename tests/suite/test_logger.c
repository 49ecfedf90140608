/* The logger. programs/environment.sh tests its environment variables, which are read at load. */
#include <unistd.h>

#include "suite/suite.h"

static int levels_heard;
static char last_error[1024];

static void listen(int32_t level, const char *function, const char *message) {
  levels_heard |= 1 << (level - 1);
  if (level == 1) snprintf(last_error, sizeof last_error, "%s: %s", function, message);
}

static int set_up(void **) { return cutensorLoggerSetFile(nullptr) || cutensorLoggerSetCallback(listen); }

static int tear_down(void **) {
  return cutensorLoggerSetLevel(0) || cutensorLoggerSetCallback(nullptr) || cutensorLoggerSetFile(stdout);
}

static void make_an_error(void) {
  assert_refused(ricciCreate(&(cutensorHandle_t){nullptr}, "100%d"), INVALID_VALUE, "100%d");
}

/* The mask of the levels that a plan, a run and an error are heard at. They give no hint, which is level 3.
 */
static int mask_of_some_work(void) {
  Case problem = case_of(PERMUTATION, F32, "ab->ba", "a=4 b=5");
  levels_heard = 0;
  assert_case_right(&problem);
  make_an_error();
  return levels_heard;
}

static void a_level_includes_those_below(void **) {
  static const int masks[] = {0, 1, 3, 3, 11, 27};
  for (int level = 0; level < COUNT_OF(masks); level++) {
    assert_success(cutensorLoggerSetLevel(level));
    assert_int_equal(mask_of_some_work(), masks[level]);
  }
  assert_contains(last_error, "ricciCreate: device is '100%d'");
  assert_refused(cutensorLoggerSetLevel(-1), INVALID_VALUE, "-1");
}

static void a_mask_picks_levels(void **) {
  assert_success(cutensorLoggerSetMask(18));
  assert_int_equal(mask_of_some_work(), 18);
}

static void the_file_gets_messages_as_well_as_the_callback(void **) {
  ScratchFile log = scratch_file();
  assert_success(cutensorLoggerSetLevel(1));
  assert_success(cutensorLoggerOpenFile(log.path));
  assert_int_equal(mask_of_some_work(), 1);
  char line[1024] = "";
  FILE *file = fopen(log.path, "r");
  assert_non_null(file);
  assert_non_null(fgets(line, sizeof line, file));
  assert_contains(line, "[Error][ricciCreate] device is '100%d'");
  fclose(file);
  unlink(log.path);
  assert_refused(cutensorLoggerOpenFile(""), INVALID_VALUE, "cannot open");
}

/* It lasts until the process ends, so it comes last. */
static void disabling_is_for_good(void **) {
  assert_success(cutensorLoggerForceDisable());
  assert_success(cutensorLoggerSetLevel(5));
  assert_int_equal(mask_of_some_work(), 0);
}

int run_logger(void) {
  const struct CMUnitTest logger[] = {
      cmocka_unit_test(a_level_includes_those_below),
      cmocka_unit_test(a_mask_picks_levels),
      cmocka_unit_test(the_file_gets_messages_as_well_as_the_callback),
      cmocka_unit_test(disabling_is_for_good),
  };
  return cmocka_run_group_tests(logger, set_up, tear_down);
}
