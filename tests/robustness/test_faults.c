/* Fails each host allocation and each driver call of a whole session in turn. Every turn has a process of its
 * own, so that it meets what the library does only once. The GPU must be the emulator. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "robustness/fault.h"
#include "robustness/spread.h"
#include "support/cmocka.h"
#include "support/job.h"

typedef struct {
  const char *name;
  Kind kind;
  Type type;
  const char *modes, *extents;
  const char *strategy; /* on the GPU; NULL for the best */
  Tuning tuning;
  bool jit, padded;
  Family family;
  uint64_t workspace_limit;
  void (*spread)(const char *device); /* in place of all the above */
} Session;

static const Session sessions[] = {
    {"padded", PERMUTATION, F32, "ab->ba", "a=9 b=7", .padded = true},
    {"patient", REDUCTION, F32, "ka->a", "k=100 a=3", .tuning = PATIENT},
    {"incremental", REDUCTION, F64, "ka->a", "k=3000 a=3", .tuning = INCREMENTAL},
    {"split", CONTRACTION, F64, "ik,kj->ij", "i=8 j=8 k=3000", .strategy = "box"},
    {"repacked", CONTRACTION, F64, "amcb,nbca->mn", "m=128 n=238 a=3 b=3 c=16", .strategy = "repack"},
    {"jit", PERMUTATION, F64, "ab->ba", "a=40 b=30", .strategy = "map", .jit = true},
    {"sliced", .type = F32, "ab,bc,cd->ad", "a=19 b=21 c=18 d=17", .family = NETWORK,
     .workspace_limit = 1100},
    {"long chain", .type = F32, "ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm,mn,no->ao",
     "a=2 b=2 c=2 d=1 e=2 f=2 g=1 h=2 i=2 j=1 k=2 l=2 m=1 n=2 o=2", .family = NETWORK},
    {"three factors", .type = F32, "ab,bc,cd->ad", "a=3 b=4 c=5 d=6", .family = THREE_FACTORS},
    {"blocks", .type = F64, "ik,kj->ij", "i=9+3 j=2+8 k=4+5", .family = BLOCK_SPARSE},
    {"tall blocks", .type = F64, "awc,wv->avc", "a=47+5 c=21+2 w=3+2 v=2+3", .family = BLOCK_SPARSE},
    {"long sum of blocks", .type = F32, "ab,ba->", "a=70+9 b=50+3", .family = BLOCK_SPARSE,
     .workspace_limit = 5 << 20},
    {"Mg", .spread = spread_over_devices},
    {"Mp", .spread = spread_over_ranks},
};

/* What a turn's process leaves for this one. */
static struct Outcome {
  bool struck, has_gpu;
  bool driver_failed_in_release; /* then what was to be released may stay */
  Holdings held;
  int rank;
} *outcome;

static const Session *session;
static const char *device_name, *only;
static char plan_path[64], kernel_path[64];
static Job job; /* its data are on the CPU, as the emulator's memory is the host's */

static void give_up(const char *what, const char *detail) {
  printf("After a failure of %s, %s: %s\n", fault.struck ? fault.struck : "nothing", what, detail);
  fflush(stdout);
  _exit(EXIT_FAILURE);
}

static cutensorStatus_t expected_status(void) {
  if (fault.kind == FAULT_DRIVER) return CUTENSOR_STATUS_CUDA_ERROR;
  return strcmp(fault.struck, "fopen") == 0 ? CUTENSOR_STATUS_IO_ERROR : CUTENSOR_STATUS_ALLOC_FAILED;
}

static const char *struck_before;

/* A call may get over the fault or report it, and nothing else may fail. */
bool attempt_has_failed(const char *call, cutensorStatus_t status) {
  fault.armed = false;
  if (fault.struck != struck_before)
    outcome->driver_failed_in_release = fault.kind == FAULT_DRIVER && strstr(call, "Destroy");
  if (!status) return false;
  if (fault.struck == struck_before || status != expected_status() ||
      !strstr(ricciGetLastError(), fault.kind == FAULT_DRIVER ? fault.struck : "memory"))
    give_up(call, ricciGetLastError());
  return true;
}

void attempt_begin(void) {
  fault.armed = true;
  struck_before = fault.struck;
}

void insist_on(bool holds, const char *what) {
  if (!holds) give_up(what, "it is not so");
}

static void plan_from_descriptor(void) {
  cutensorOperationDescriptor_t desc = nullptr;
  int32_t path[2 * MOST_FACTORS];
  uint64_t bytes = 0;
  INSIST(job_describe(&job, &desc));
  if (job.family == NETWORK) INSIST(ricciFindPath(job.handle, desc, path, nullptr));
  if (job.family != NETWORK)
    INSIST(cutensorEstimateWorkspaceSize(job.handle, desc, nullptr, CUTENSOR_WORKSPACE_MAX, &bytes));
  INSIST(cutensorCreatePlan(job.handle, &job.plan, desc, nullptr, job.workspace_limit));
  INSIST(cutensorDestroyOperationDescriptor(desc));
}

static void plan_and_run(void) {
  void *memory = nullptr;
  if (job_reset(&job)) give_up("the upload", ricciGetLastError());
  if (job.family == DENSE)
    INSIST(call_plan(job.handle, &job.trial.problem, outcome->rank, &job.plan));
  else
    plan_from_descriptor();
  INSIST(job_run(&job, nullptr));
  INSIST(ricciAllocate(job.handle, 1, &memory));
  INSIST(ricciCopy(job.handle, memory, job_output(&job)->device, 1));
  if (!job_verify(&job)) give_up("the result", "it is wrong");
  INSIST(cutensorDestroyPlan(job.plan));
  /* A release cannot be tried twice. */
  const FaultKind kind = fault.kind;
  fault.kind = FAULT_KIND_COUNT;
  INSIST(ricciFree(job.handle, memory));
  fault.kind = kind;
}

static void use_the_caches(cutensorHandle_t handle) {
  INSIST(cutensorHandleWritePlanCacheToFile(handle, plan_path));
  INSIST(cutensorHandleReadPlanCacheFromFile(handle, plan_path, nullptr));
  INSIST(cutensorWriteKernelCacheToFile(handle, kernel_path));
  INSIST(cutensorReadKernelCacheFromFile(handle, kernel_path));
  plan_and_run();
}

static void run_session(void) {
  if (session->spread) {
    session->spread(device_name);
    return;
  }
  INSIST(ricciCreate(&job.handle, device_name));
  cutensorHandle_t handle = job.handle;
  /* Compiling takes long, and does not call the driver. */
  if (fault.kind == FAULT_DRIVER && session->jit)
    INSIST(cutensorReadKernelCacheFromFile(handle, kernel_path));
  plan_and_run();
  if (job.family == DENSE) use_the_caches(handle);
  INSIST(cutensorDestroy(handle));
}

/* The CPU's helpers keep their tiles, and a second session brings in any helper that a fault left out. */
static void take_turn(void) {
  outcome->driver_failed_in_release = false;
  run_session();
  outcome->struck = fault.struck;
  fault.countdown = 0;
  if (fault.struck && strcmp(device_name, "cpu") == 0) run_session();
  outcome->held = fault.held;
}

static void find_rank(void) {
  cutensorHandle_t handle = nullptr;
  if (ricciCreate(&handle, device_name)) give_up("ricciCreate", ricciGetLastError());
  Case problem = job.trial.problem;
  problem.jit = false;
  const Candidates all = call_sample_candidates(handle, &problem, MAX_CANDIDATES);
  for (int i = all.count - 1; i >= 0; i--)
    if (strcmp(all.candidate[i].strategy, session->strategy) == 0) outcome->rank = all.candidate[i].rank;
  if (outcome->rank >= 0) return;
  printf("Skipped: '%s' is not ranked for this problem, so the best candidate stands in\n",
         session->strategy);
  outcome->rank = 0;
}

#define IN_CHILD(call)                                                                                       \
  do {                                                                                                       \
    const pid_t child = fork();                                                                              \
    if (child == 0) _exit((call, EXIT_SUCCESS));                                                             \
    int result = -1;                                                                                         \
    waitpid(child, &result, 0);                                                                              \
    if (result) fail_msg("%s: status %#x with a countdown of %d", #call, result, fault.countdown);           \
  } while (0)

static void fail_each_call(FaultKind kind) {
  fault = (Fault){.kind = kind};
  print_message("%s: ", session->name);
  fflush(stdout);
  IN_CHILD(take_turn());
  const Holdings usual = outcome->held;
  assert_int_equal(usual.driver, 0);
  do {
    fault.countdown++;
    IN_CHILD(take_turn());
    if (outcome->held.host != usual.host || (outcome->held.driver != 0 && !outcome->driver_failed_in_release))
      fail_msg("%s: turn %d leaks %d on the host and %d in the driver", session->name, fault.countdown,
               outcome->held.host - usual.host, outcome->held.driver);
  } while (outcome->struck);
  print_message("%d %s calls\n", fault.countdown - 1, kind ? "driver" : "host");
  assert_true(fault.countdown > 1);
}

static void begin_job(cutensorHandle_t host) {
  const Recipe recipe = {session->name,  session->family,  session->kind,   session->type,
                         session->modes, session->extents, session->padded, session->workspace_limit};
  assert_int_equal(job_begin(&job, host, &recipe, 0), 0);
  if (job.family == NETWORK) job.network.options.trials = 1;
  if (job.family != DENSE) return;
  job.trial.problem.tuning = session->tuning;
  job.trial.problem.jit = session->jit;
  /* This leaves the reference worked out. */
  (void)trial_verify(&job.trial);
}

static void run_sessions(const char *device, FaultKind last_kind) {
  cutensorHandle_t host = nullptr;
  assert_int_equal(ricciCreate(&host, "cpu"), 0);
  device_name = device;
  setenv("RICCI_DEVICE", device, 1);
  for (session = sessions; session < sessions + COUNT_OF(sessions); session++) {
    if (only && strcmp(only, session->name) != 0) continue;
    if (!session->spread) begin_job(host);
    outcome->rank = session->strategy && last_kind == FAULT_DRIVER ? -1 : 0;
    if (outcome->rank < 0) IN_CHILD(find_rank());
    for (FaultKind kind = 0; kind <= last_kind; kind++) fail_each_call(kind);
    if (!session->spread) job_end(&job);
  }
  (void)remove(plan_path);
  (void)remove(kernel_path);
  assert_int_equal(cutensorDestroy(host), 0);
}

static void on_the_cpu(void **) { run_sessions("cpu", FAULT_HOST); }

/* In another process, so that this one stays as it was at the start. */
static bool has_gpu(void) {
  cutensorHandle_t handle = nullptr;
  IN_CHILD(outcome->has_gpu = !ricciCreate(&handle, "gpu"));
  return outcome->has_gpu;
}

static void on_the_gpu(void **) {
  if (has_gpu()) {
    run_sessions("gpu", FAULT_DRIVER);
    return;
  }
  print_message("Skipped: it needs the emulator, and a build with GPU kernels\n");
  skip();
}

/* An argument names the one session to run. */
int main(int argc, char **argv) {
  only = argc > 1 ? argv[1] : nullptr;
  setvbuf(stdout, nullptr, _IOLBF, 0);
  outcome = mmap(nullptr, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  snprintf(plan_path, sizeof plan_path, "plans-%d", (int)getpid());
  snprintf(kernel_path, sizeof kernel_path, "kernels-%d", (int)getpid());
  const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu), cmocka_unit_test(on_the_gpu)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
