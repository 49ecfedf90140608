/* Runs random cases, several at a time where the reference is the slow part. */
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "suite/suite.h"

enum { MAX_WORKERS = 16, MAX_STRATEGIES = 64, SPECIAL_SHARE = 10 };

typedef struct {
  Wishes wishes;
  long end;
  double deadline;
  atomic_long next, passed, failed, skipped;
  pthread_mutex_t lock; /* of the output and the tally */
  struct {
    char name[32];
    long runs;
  } tally[MAX_STRATEGIES];
} Campaign;

/* Kept ready for a crash. */
static thread_local char rerun[512];

static void write_rerun(const Wishes *wishes, long number) {
  static const char *const groups[] = {"random", "far", "heavy"};
  snprintf(rerun, sizeof rerun,
           "Rerun on this device with: %s %s --seed %ld --first %ld --count 1 --scale %.9g --ranks "
           "%ld --runs %ld%s%s%s%s%s --verbose\n",
           options.program, groups[wishes->style], options.seed, number, options.wishes.scale, options.ranks,
           options.runs, wishes->kind == ANY ? "" : " --operation ",
           wishes->kind == ANY ? "" : kind_names[wishes->kind], wishes->type == ANY ? "" : " --type ",
           wishes->type == ANY ? "" : type_facts[wishes->type].name, options.jit ? " --jit" : "");
}

static void say_where(void) {
  if (write(STDOUT_FILENO, rerun, strlen(rerun)) < 0) _exit(EXIT_FAILURE);
}

/* The handler is gone once it has run, so the signal then ends the process. */
static void on_crash(int signal) {
  say_where();
  raise(signal);
}

/* cmocka's handlers would jump out of a worker, with the library's locks held. */
static void catch_crashes(void) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM};
  struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_RESETHAND};
  for (int i = 0; i < COUNT_OF(signals); i++) sigaction(signals[i], &action, nullptr);
  if (SANITIZED) __sanitizer_set_death_callback(say_where);
}

static void count_strategy(Campaign *campaign, const char *name) {
  if (!*name) return;
  pthread_mutex_lock(&campaign->lock);
  int i = 0;
  while (i < MAX_STRATEGIES - 1 && campaign->tally[i].runs && strcmp(campaign->tally[i].name, name) != 0) i++;
  snprintf(campaign->tally[i].name, sizeof campaign->tally[i].name, "%s", name);
  campaign->tally[i].runs++;
  pthread_mutex_unlock(&campaign->lock);
}

static bool run_candidates(Campaign *campaign, Trial *trial) {
  Candidates sample = call_sample_candidates(handle, &trial->problem, (int)options.ranks);
  for (int i = 0; i < sample.count; i++) {
    if (options.verbose) printf("  rank %d: %s\n", sample.candidate[i].rank, sample.candidate[i].strategy);
    if (!trial_run(trial, sample.candidate[i].rank)) return false;
    count_strategy(campaign, sample.candidate[i].strategy);
    if (strstr(trial->description, "compiled for this problem"))
      count_strategy(campaign, "(of all, with JIT)");
  }
  return true;
}

static void run_case(Campaign *campaign, long number) {
  Random seeds = {(uint64_t)options.seed << 32 ^ (uint64_t)number};
  Case problem = generate_case(random_bits(&seeds), &campaign->wishes);
  problem.jit = options.jit;
  write_rerun(&campaign->wishes, number);
  if (options.verbose) {
    printf("Problem %ld: ", number);
    case_print(stdout, &problem);
  }
  Trial trial;
  cutensorStatus_t status = trial_begin(&trial, handle, &problem);
  trial.runs = (int)options.runs;
  if (status == CUTENSOR_STATUS_ALLOC_FAILED && campaign->wishes.style == STYLE_FAR) {
    campaign->skipped++;
  } else if (!status && run_candidates(campaign, &trial)) {
    campaign->passed++;
  } else if (campaign->failed++ < options.max_failures) {
    pthread_mutex_lock(&campaign->lock);
    printf("\nFAILED problem %ld: ", number);
    trial_report(&trial, stdout);
    fputs(rerun, stdout);
    pthread_mutex_unlock(&campaign->lock);
  }
  trial_end(&trial);
}

static void *work(void *argument) {
  Campaign *campaign = argument;
  for (long number; campaign->failed < options.max_failures && seconds_now() < campaign->deadline &&
                    (number = campaign->next++) < campaign->end;)
    run_case(campaign, number);
  return nullptr;
}

static long worker_count(Style style) {
  if (style == STYLE_FAR) return 1;
  if (options.threads) return options.threads;
  return on_real_gpu() ? sysconf(_SC_NPROCESSORS_ONLN) : 1;
}

static void run_campaign(Style style) {
  long count = style == STYLE_USUAL ? options.count : (options.count + SPECIAL_SHARE - 1) / SPECIAL_SHARE,
       workers = worker_count(style);
  Campaign campaign = {options.wishes, options.first + count, seconds_now() + options.seconds, options.first,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
  campaign.wishes.style = style;
  if (style == STYLE_HEAVY) campaign.wishes.scale *= heavy_scale();
  catch_crashes();
  pthread_t threads[MAX_WORKERS];
  int started = 0;
  while (started < workers && started < MAX_WORKERS &&
         pthread_create(&threads[started], nullptr, work, &campaign) == 0)
    started++;
  for (int i = 0; i < started; i++) pthread_join(threads[i], nullptr);

  printf("\n%ld problems passed, %ld failed, %ld skipped for lack of memory. Runs by strategy:",
         campaign.passed, campaign.failed, campaign.skipped);
  for (int i = 0; i < MAX_STRATEGIES && campaign.tally[i].runs; i++)
    printf(" %s %ld;", campaign.tally[i].name, campaign.tally[i].runs);
  puts(campaign.failed && started > 1
           ? "\nA fault on a GPU fails every problem in flight: --threads 1 finds the first."
           : "");
  assert_int_equal(campaign.failed, 0);
  if (seconds_now() < campaign.deadline) assert_int_equal(campaign.passed + campaign.skipped, count);
  if (campaign.passed == 0) skip_because("there is too little memory or time");
}

static void random_problems_match_the_reference(void **) { run_campaign(STYLE_USUAL); }
static void big_products_match_the_reference(void **) { run_campaign(STYLE_HEAVY); }

static void offsets_past_32_bits_do_not_wrap(void **) {
  if (SANITIZED) skip_because("the sanitizer would fill in the shadow of all that address space");
  run_campaign(STYLE_FAR);
}

int run_random(void) {
  const struct CMUnitTest random[] = {cmocka_unit_test(random_problems_match_the_reference)};
  return cmocka_run_group_tests(random, nullptr, nullptr);
}

int run_heavy(void) {
  const struct CMUnitTest heavy[] = {cmocka_unit_test(big_products_match_the_reference)};
  return cmocka_run_group_tests(heavy, nullptr, nullptr);
}

int run_far(void) {
  const struct CMUnitTest far[] = {cmocka_unit_test(offsets_past_32_bits_do_not_wrap)};
  return cmocka_run_group_tests(far, nullptr, nullptr);
}
