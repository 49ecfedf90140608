#include "cpu/pool.h"

#include <ctype.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arithmetic.h"

enum { MAX_THREADS = 1024, PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

/* A thread keeps its memory from job to job: fresh pages cost more than a small job does. */
typedef struct {
  char *memory;
  size_t bytes;
} Scratch;

static struct {
  pthread_mutex_t owner; /* held by the caller whose job this is */
  pthread_mutex_t mutex; /* guards the rest */
  pthread_cond_t wake, idle;
  int helpers;   /* threads started */
  int vacancies; /* places in the job that no helper has taken */
  int working;
  const Job *job;
  char *shared;
  fenv_t environment;           /* the caller's rounding mode, so that every thread gives the same bits */
  Scratch scratch[MAX_THREADS]; /* one for each place */
} pool = {.owner = PTHREAD_MUTEX_INITIALIZER,
          .mutex = PTHREAD_MUTEX_INITIALIZER,
          .wake = PTHREAD_COND_INITIALIZER,
          .idle = PTHREAD_COND_INITIALIZER};

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static bool is_prepared;
static pthread_key_t scratch_key;
static _Thread_local Scratch caller_scratch;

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

static void release_scratch(void *argument) {
  Scratch *scratch = argument;
  free(scratch->memory);
  *scratch = (Scratch){0};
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

/* The helpers are gone, and may have been waiting or holding the mutex. The next job starts new ones. */
static void after_fork_in_child(void) {
  pool.helpers = 0;
  pthread_mutex_init(&pool.mutex, NULL);
  pthread_cond_init(&pool.wake, NULL);
  pthread_cond_init(&pool.idle, NULL);
  pthread_mutex_unlock(&pool.owner);
}

static void prepare(void) {
  is_prepared = pthread_key_create(&scratch_key, release_scratch) == 0 &&
                pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}

static void *help(void *unused) {
  pthread_mutex_lock(&pool.mutex);
  for (;;) {
    while (pool.vacancies == 0) pthread_cond_wait(&pool.wake, &pool.mutex);
    char *own = pool.scratch[--pool.vacancies].memory;
    pool.working++;
    pthread_mutex_unlock(&pool.mutex);
    fesetenv(&pool.environment);
    pool.job->work(pool.job->argument, own, pool.shared);
    pthread_mutex_lock(&pool.mutex);
    if (--pool.working == 0) pthread_cond_signal(&pool.idle);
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
  bool started = pthread_create(&thread, NULL, help, NULL) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (!started) return false;
  pthread_setname_np(thread, "ricci");
  pthread_detach(thread);
  pool.helpers++;
  return true;
}

/* Short of threads or memory, a job goes ahead with fewer helpers. */
static void recruit(const Job *job, char *shared) {
  int places = 0;
  while (places < job->threads - 1 && reserve_scratch(&pool.scratch[places], job->own_bytes) &&
         (places < pool.helpers || start_helper()))
    places++;
  pthread_mutex_lock(&pool.mutex);
  pool.job = job;
  pool.shared = shared;
  fegetenv(&pool.environment);
  pool.vacancies = places;
  pthread_mutex_unlock(&pool.mutex);
  pthread_cond_broadcast(&pool.wake);
}

/* Helpers that have not woken yet are not waited for. */
static void dismiss(void) {
  pthread_mutex_lock(&pool.mutex);
  pool.vacancies = 0;
  while (pool.working > 0) pthread_cond_wait(&pool.idle, &pool.mutex);
  pthread_mutex_unlock(&pool.mutex);
}

Status pool_run(const Job *job) {
  pthread_once(&prepared, prepare);
  Scratch *scratch = &caller_scratch;
  size_t bytes = job->own_bytes + job->shared_bytes;
  if (!is_prepared || pthread_setspecific(scratch_key, scratch) != 0 || !reserve_scratch(scratch, bytes))
    return fail(CUTENSOR_STATUS_ALLOC_FAILED, "no memory for %zu bytes of packed tiles", bytes);

  char *shared = scratch->memory + job->own_bytes;
  bool helped = job->threads > 1 && pthread_mutex_trylock(&pool.owner) == 0;
  if (helped) recruit(job, shared);
  job->work(job->argument, scratch->memory, shared);
  if (helped) {
    dismiss();
    pthread_mutex_unlock(&pool.owner);
  }
  return CUTENSOR_STATUS_SUCCESS;
}
