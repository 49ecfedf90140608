/* The plan cache's file. The tests work in a folder of their own. */
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "product.h"

enum { WINNER = 9, MOST_BYTES = 4096 };
static const char FILE_NAME[] = "plans %s.bin", OTHER_NAME[] = "other";

/* Saves a cache of two problems, one of them tuned. A later tuning would end otherwise. */
static void tune_and_save(Product *product) {
  product_resize(product, 5);
  product_variant(product);
  product_resize(product, 4);
  fake.fastest_variant = WINNER;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_ALGO, CUTENSOR_ALGO_DEFAULT_PATIENT);
  assert_int_equal(product_variant(product), WINNER);
  assert_ok(cutensorHandleWritePlanCacheToFile(product->handle, FILE_NAME));
  fake = (Fake){.fastest_variant = WINNER + 1};
}

static void expect_read(const Product *product, const char *path, cutensorStatus_t status, uint32_t entries) {
  uint32_t count = UINT32_MAX;
  assert_int_equal(cutensorHandleReadPlanCacheFromFile(product->handle, path, &count), status);
  assert_int_equal(count, entries);
}

static void expect_refused(const Product *product, const unsigned char *contents, size_t bytes) {
  FILE *file = fopen(OTHER_NAME, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(contents, 1, bytes, file), bytes);
  assert_int_equal(fclose(file), 0);
  expect_read(product, OTHER_NAME, CUTENSOR_STATUS_IO_ERROR, 0);
}

static size_t saved_contents(unsigned char contents[MOST_BYTES]) {
  FILE *file = fopen(FILE_NAME, "rb");
  assert_non_null(file);
  size_t bytes = fread(contents, 1, MOST_BYTES, file);
  assert_int_equal(fclose(file), 0);
  assert_in_range(bytes, 1, MOST_BYTES - 1);
  return bytes;
}

static void a_winner_survives_being_read_and_written_again(void **state) {
  Product *product = *state;
  tune_and_save(product);
  product_move(product, "gpu:0");
  expect_read(product, FILE_NAME, CUTENSOR_STATUS_SUCCESS, 2);
  assert_ok(cutensorHandleWritePlanCacheToFile(product->handle, FILE_NAME));
  product_move(product, "gpu:0");
  assert_ok(cutensorHandleReadPlanCacheFromFile(product->handle, FILE_NAME, nullptr));
  assert_int_equal(product_variant(product), WINNER);
  assert_int_equal(fake.timings, 0);
}

static void another_cards_entries_are_tuned_afresh(void **state) {
  Product *product = *state;
  tune_and_save(product);
  product_move(product, "gpu:1");
  expect_read(product, FILE_NAME, CUTENSOR_STATUS_SUCCESS, 2);
  assert_int_equal(product_variant(product), WINNER + 1);
}

static void a_damaged_file_leaves_the_handle_as_it_was(void **state) {
  Product *product = *state;
  tune_and_save(product);
  unsigned char contents[MOST_BYTES] = {};
  size_t bytes = saved_contents(contents);
  for (size_t i = 0; i < bytes; i++) {
    expect_refused(product, contents, i);
    contents[i] ^= 1U << i % 8;
    expect_refused(product, contents, bytes);
    contents[i] ^= 1U << i % 8;
  }
  expect_refused(product, contents, bytes + 1);
  assert_contains(ricciGetLastError(), "corrupt");
  expect_refused(product, (const unsigned char *)"some other program's file", 25);
  assert_contains(ricciGetLastError(), "not one of Ricci's");
  expect_read(product, "missing", CUTENSOR_STATUS_IO_ERROR, 0);
  expect_read(product, ".", CUTENSOR_STATUS_IO_ERROR, 0);
  assert_int_equal(product_variant(product), WINNER);
  assert_int_equal(fake.rankings, 0);
}

static void a_small_cache_learns_the_size_needed(void **state) {
  Product *product = *state;
  tune_and_save(product);
  assert_ok(cutensorHandleResizePlanCache(product->handle, 1));
  expect_read(product, FILE_NAME, CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE, 2);
  assert_ok(cutensorHandleResizePlanCache(product->handle, 2));
  expect_read(product, FILE_NAME, CUTENSOR_STATUS_SUCCESS, 2);
  assert_ok(cutensorHandleResizePlanCache(product->handle, 0));
  expect_read(product, FILE_NAME, CUTENSOR_STATUS_INVALID_VALUE, 0);
  assert_int_equal(cutensorHandleWritePlanCacheToFile(product->handle, FILE_NAME),
                   CUTENSOR_STATUS_INVALID_VALUE);
}

static void writing_replaces_the_file_in_one_step(void **state) {
  Product *product = *state;
  tune_and_save(product);
  (void)unlink(OTHER_NAME);
  assert_int_equal(link(FILE_NAME, OTHER_NAME), 0); /* as a reader would hold it */
  product_move(product, "gpu:0");
  assert_ok(cutensorHandleWritePlanCacheToFile(product->handle, FILE_NAME));
  expect_read(product, FILE_NAME, CUTENSOR_STATUS_SUCCESS, 0);
  expect_read(product, OTHER_NAME, CUTENSOR_STATUS_SUCCESS, 2);
  glob_t files;
  assert_int_equal(glob("*", 0, nullptr, &files), 0);
  assert_int_equal(files.gl_pathc, 2);
  globfree(&files);
}

static void writing_follows_a_link_and_spares_a_pipe(void **state) {
  Product *product = *state;
  tune_and_save(product);
  product_move(product, "gpu:0");
  (void)unlink(OTHER_NAME);
  assert_int_equal(symlink(FILE_NAME, OTHER_NAME), 0);
  assert_ok(cutensorHandleWritePlanCacheToFile(product->handle, OTHER_NAME));
  expect_read(product, FILE_NAME, CUTENSOR_STATUS_SUCCESS, 0);

  assert_int_equal(unlink(OTHER_NAME), 0);
  assert_int_equal(mkfifo(OTHER_NAME, S_IRUSR | S_IWUSR), 0);
  assert_int_equal(cutensorHandleWritePlanCacheToFile(product->handle, OTHER_NAME), CUTENSOR_STATUS_IO_ERROR);
  expect_read(product, OTHER_NAME, CUTENSOR_STATUS_IO_ERROR, 0);
  assert_int_equal(unlink(OTHER_NAME), 0);
  assert_int_equal(cutensorHandleWritePlanCacheToFile(product->handle, "missing/plans"),
                   CUTENSOR_STATUS_IO_ERROR);
}

static char folder[] = "plan-cache-XXXXXX";

static int enter_folder(void **) { return mkdtemp(folder) ? chdir(folder) : -1; }

static int remove_folder(void **) {
  (void)unlink(FILE_NAME);
  (void)unlink(OTHER_NAME);
  return chdir("..") == 0 ? rmdir(folder) : -1;
}

int run_cache_file_tests(void) {
  const struct CMUnitTest tests[] = {
      product_test(a_winner_survives_being_read_and_written_again),
      product_test(another_cards_entries_are_tuned_afresh),
      product_test(a_damaged_file_leaves_the_handle_as_it_was),
      product_test(a_small_cache_learns_the_size_needed),
      product_test(writing_replaces_the_file_in_one_step),
      product_test(writing_follows_a_link_and_spares_a_pipe),
  };
  return cmocka_run_group_tests_name("cache file", tests, enter_folder, remove_folder);
}
