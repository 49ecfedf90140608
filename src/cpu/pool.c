#include "cpu/pool.h"

#include <ctype.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/arithmetic.h"

enum {
  MAX_THREADS = 1024,
  PAGE_BYTES = 4096,
  HUGE_PAGE_BYTES = 2 << 20,
  SPIN_NANOSECONDS = 100000, /* about what it takes to wake an idle core */
  LINGER_NANOSECONDS = 20000000
};

/* A thread keeps its memory from job to job: fresh pages cost more than a small job does. */
typedef struct {
  char *memory;
  size_t bytes;
} Scratch;

static struct {
  pthread_mutex_t owner; /* held by the caller whose job this is, who alone changes the rest */
  sem_t vacant, done;    /* count the job's places that no helper has taken, and those whose work is over */
  atomic_int next_place;
  const Job *job;
  char *shared;
  fenv_t environment;           /* the caller's rounding mode, so that every thread gives the same bits */
  Scratch scratch[MAX_THREADS]; /* one for each place */
  int helpers;
  pthread_t helper[MAX_THREADS];
  cpu_set_t processors; /* that the helpers were last given */
} pool = {.owner = PTHREAD_MUTEX_INITIALIZER};

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static bool is_prepared, helpers_linger;
static pthread_key_t scratch_key;
static thread_local Scratch caller_scratch;

static const char *skip_spaces(const char *text) {
  while (isspace((unsigned char)*text)) text++;
  return text;
}

Status pool_default_threads(int *threads) {
  const char *text = getenv("OMP_NUM_THREADS");
  long count;
  if (text && *skip_spaces(text)) {
    char *end;
    count = strtol(text, &end, 10);
    char next = *skip_spaces(end); /* a list goes on to nested levels */
    if (count < 1 || (next && next != ','))
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "OMP_NUM_THREADS is '%s', not a positive number", text);
  } else {
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    count = known ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  }
  *threads = (int)min_i64(count, MAX_THREADS);
  return CUTENSOR_STATUS_SUCCESS;
}

Status pool_read_wait_policy(void) {
  const char *text = getenv("OMP_WAIT_POLICY");
  char word[16], more;
  int words = text ? sscanf(text, "%15s %c", word, &more) : 0;
  helpers_linger = words <= 0 || strcasecmp(word, "active") == 0;
  if (words > 1 || (!helpers_linger && strcasecmp(word, "passive") != 0))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "OMP_WAIT_POLICY is '%s', not active or passive", text);
  return CUTENSOR_STATUS_SUCCESS;
}

static void release_scratch(void *argument) {
  Scratch *scratch = argument;
  free(scratch->memory);
  *scratch = (Scratch){};
}

/* Huge pages keep packed tiles from colliding in the cache, and from missing the TLB. */
static bool reserve_scratch(Scratch *scratch, size_t bytes) {
  if (bytes <= scratch->bytes) return true;
  release_scratch(scratch);
  int64_t page = bytes > HUGE_PAGE_BYTES / 8 ? HUGE_PAGE_BYTES : PAGE_BYTES;
  bytes = round_up((int64_t)bytes, page);
  scratch->memory = aligned_alloc(page, bytes);
  if (!scratch->memory) return false;
  if (page == HUGE_PAGE_BYTES) (void)madvise(scratch->memory, bytes, MADV_HUGEPAGE);
  scratch->bytes = bytes;
  return true;
}

static void before_fork(void) { pthread_mutex_lock(&pool.owner); }
static void after_fork_in_parent(void) { pthread_mutex_unlock(&pool.owner); }

static void start_without_helpers(void) {
  pool.helpers = 0;
  sem_init(&pool.vacant, 0, 0);
  sem_init(&pool.done, 0, 0);
}

static void after_fork_in_child(void) {
  start_without_helpers();
  pthread_mutex_unlock(&pool.owner);
}

static void prepare(void) {
  start_without_helpers();
  is_prepared = pthread_key_create(&scratch_key, release_scratch) == 0 &&
                pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Spins briefly, as calls often come one after another. For the rest of its patience it stays awake only
 * while no other thread wants its processor. Then it sleeps. */
static void take(sem_t *semaphore, int64_t patience) {
  for (int64_t start = nanoseconds(), before = start; sem_trywait(semaphore) != 0;) {
    int64_t now = nanoseconds();
    if (now - start > patience || now - before > SPIN_NANOSECONDS) {
      if (sem_wait(semaphore) == 0) return;
    } else if (now - start > SPIN_NANOSECONDS) {
      sched_yield();
    }
    before = now;
  }
}

static void *help(void *unused) {
  for (;;) {
    take(&pool.vacant, helpers_linger ? LINGER_NANOSECONDS : SPIN_NANOSECONDS);
    fesetenv(&pool.environment);
    pool.job->work(pool.job->argument, pool.scratch[pool.next_place++].memory, pool.shared);
    sem_post(&pool.done);
  }
  return unused;
}

/* The program's signals are for its own threads, but a fault goes to the thread that caused it. */
static bool start_helper(void) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t thread;
  bool started = pthread_create(&thread, nullptr, help, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) return false;
  pthread_setname_np(thread, "ricci");
  pthread_detach(thread);
  pool.helper[pool.helpers++] = thread;
  CPU_ZERO(&pool.processors);
  return true;
}

/* Linux often wakes a thread on its waker's processor, and leaves it there for milliseconds while others
 * idle. So if the caller may use enough processors, the helpers get those that it is not on. */
static void keep_helpers_off_this_processor(void) {
  cpu_set_t others;
  int here = sched_getcpu();
  if (here < 0 || sched_getaffinity(0, sizeof others, &others) != 0) return;
  CPU_CLR(here, &others);
  if (CPU_COUNT(&others) < pool.helpers || CPU_EQUAL(&others, &pool.processors)) return;
  for (int i = 0; i < pool.helpers; i++) pthread_setaffinity_np(pool.helper[i], sizeof others, &others);
  pool.processors = others;
}

/* Short of threads or memory, a job goes ahead with fewer helpers. Returns how many places it has. */
static int recruit(const Job *job, char *shared) {
  int places = 0;
  while (places < job->threads - 1 && reserve_scratch(&pool.scratch[places], job->own_bytes) &&
         (places < pool.helpers || start_helper()))
    places++;
  keep_helpers_off_this_processor();
  pool.job = job;
  pool.shared = shared;
  pool.next_place = 0;
  fegetenv(&pool.environment);
  for (int i = 0; i < places; i++) sem_post(&pool.vacant);
  return places;
}

/* Helpers that have not woken yet are not waited for. */
static void dismiss(int places) {
  while (sem_trywait(&pool.vacant) == 0) places--;
  for (; places > 0; places--) take(&pool.done, SPIN_NANOSECONDS);
}

bool tasks_claim(Tasks *tasks, int64_t *first, int64_t *end) {
  *first = tasks->next;
  do {
    if (*first == tasks->count) return false;
    *end = *first + ceil_div(tasks->count - *first, tasks->shares);
  } while (!atomic_compare_exchange_weak(&tasks->next, first, *end));
  return true;
}

Status pool_run(const Job *job) {
  pthread_once(&prepared, prepare);
  Scratch *scratch = &caller_scratch;
  size_t bytes = job->own_bytes + job->shared_bytes;
  if (!is_prepared || pthread_setspecific(scratch_key, scratch) != 0 || !reserve_scratch(scratch, bytes))
    return fail(CUTENSOR_STATUS_ALLOC_FAILED, "no memory for %zu bytes of packed tiles", bytes);

  char *shared = scratch->memory + job->own_bytes;
  bool helped = job->threads > 1 && pthread_mutex_trylock(&pool.owner) == 0;
  int places = helped ? recruit(job, shared) : 0;
  job->work(job->argument, scratch->memory, shared);
  if (helped) {
    dismiss(places);
    pthread_mutex_unlock(&pool.owner);
  }
  return CUTENSOR_STATUS_SUCCESS;
}
