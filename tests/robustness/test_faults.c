/* Fails each host allocation and each driver call of a whole session in turn. Every turn has a process of its
 * own, so that it meets what the library does only once. The GPU must be the emulator. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "robustness/fault.h"
#include "support/cmocka.h"
#include "support/network.h"
#include "support/trial.h"

typedef struct {
  const char *name;
  Kind kind;
  Type type;
  const char *modes, *extents;
  const char *strategy; /* on the GPU; NULL for the best */
  Tuning tuning;
  bool jit, padded;
  uint64_t network_limit; /* unless 0, the modes are a network's, with this much workspace */
} Session;

static const Session sessions[] = {
    {"padded", PERMUTATION, F32, "ab->ba", "a=9 b=7", .padded = true},
    {"patient", REDUCTION, F32, "ka->a", "k=100 a=3", .tuning = PATIENT},
    {"incremental", REDUCTION, F64, "ka->a", "k=3000 a=3", .tuning = INCREMENTAL},
    {"split", CONTRACTION, F64, "ik,kj->ij", "i=8 j=8 k=3000", .strategy = "box"},
    {"repacked", CONTRACTION, F64, "amcb,nbca->mn", "m=128 n=238 a=3 b=3 c=16", .strategy = "repack"},
    {"jit", PERMUTATION, F64, "ab->ba", "a=40 b=30", .strategy = "map", .jit = true},
    {"sliced", .type = F32, "ab,bc,cd->ad", "a=29 b=31 c=23 d=37", .network_limit = 2048},
    {"long chain", .type = F32, "ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm,mn,no->ao",
     "a=2 b=2 c=2 d=1 e=2 f=2 g=1 h=2 i=2 j=1 k=2 l=2 m=1 n=2 o=2", .network_limit = 1 << 20},
};

/* What a turn's process leaves for this one. */
static struct Outcome {
  bool struck;
  Holdings held;
  int rank;
} * outcome;

static const Session *session;
static const char *device_name;
static char plan_path[64], kernel_path[64];
static Trial trial; /* on the CPU, as the emulator's memory is the host's */

static void give_up(const char *what, const char *detail) {
  printf("After a failure of %s, %s: %s\n", fault.struck ? fault.struck : "nothing", what, detail);
  fflush(stdout);
  _exit(EXIT_FAILURE);
}

static cutensorStatus_t expected_status(void) {
  if (fault.kind == FAULT_DRIVER) return CUTENSOR_STATUS_CUDA_ERROR;
  return strcmp(fault.struck, "fopen") == 0 ? CUTENSOR_STATUS_IO_ERROR : CUTENSOR_STATUS_ALLOC_FAILED;
}

/* A call may get over the fault or report it, and nothing else may fail. */
static bool has_failed(const char *call, const char *struck_before, cutensorStatus_t status) {
  fault.armed = false;
  if (!status) return false;
  if (fault.struck == struck_before || status != expected_status() ||
      !strstr(ricciGetLastError(), fault.kind == FAULT_DRIVER ? fault.struck : "memory"))
    give_up(call, ricciGetLastError());
  return true;
}

static const char *arm(void) {
  fault.armed = true;
  return fault.struck;
}

/* It must succeed at the second attempt, if not at the first. */
#define INSIST(call)                                                                                         \
  for (const char *before = arm(); has_failed(#call, before, call); before = arm()) continue

static void plan_network(cutensorHandle_t handle) {
  NetworkCase network = network_of(session->type, session->modes, session->extents);
  network.expression = session->modes;
  network.options.trials = 1;
  cutensorOperationDescriptor_t desc = NULL;
  cutensorPlan_t plan = NULL;
  int32_t path[2 * MOST_FACTORS];
  INSIST(network_describe(handle, &network, &desc));
  INSIST(ricciFindPath(handle, desc, path, NULL));
  INSIST(cutensorCreatePlan(handle, &plan, desc, NULL, session->network_limit));
  if (!network_runs_right(handle, &network, plan)) give_up("the result", "it is wrong");
  INSIST(cutensorDestroyPlan(plan));
  INSIST(cutensorDestroyOperationDescriptor(desc));
}

static void plan_and_run(cutensorHandle_t handle) {
  cutensorPlan_t plan = NULL;
  Pointers pointers;
  if (trial_upload(&trial, &pointers)) give_up("the upload", ricciGetLastError());
  INSIST(call_plan(handle, &trial.problem, outcome->rank, &plan));
  pointers.workspace_bytes = plan_workspace(handle, plan);
  INSIST(ricciAllocate(handle, pointers.workspace_bytes, &pointers.workspace));
  INSIST(call_execute(handle, &trial.problem, plan, &pointers));
  INSIST(ricciCopy(handle, trial.result, trial.buffer[D].device, 1));
  if (!trial_verify(&trial)) give_up("the result", "it is wrong");
  INSIST(cutensorDestroyPlan(plan));
  /* A release cannot be tried twice. */
  const FaultKind kind = fault.kind;
  fault.kind = FAULT_KIND_COUNT;
  INSIST(ricciFree(handle, pointers.workspace));
  fault.kind = kind;
}

static void run_session(void) {
  cutensorHandle_t handle = NULL;
  INSIST(ricciCreate(&handle, device_name));
  /* Compiling takes long, and does not call the driver. */
  if (fault.kind == FAULT_DRIVER) INSIST(cutensorReadKernelCacheFromFile(handle, kernel_path));
  (session->network_limit ? plan_network : plan_and_run)(handle);
  INSIST(cutensorHandleWritePlanCacheToFile(handle, plan_path));
  INSIST(cutensorHandleReadPlanCacheFromFile(handle, plan_path, NULL));
  INSIST(cutensorWriteKernelCacheToFile(handle, kernel_path));
  INSIST(cutensorReadKernelCacheFromFile(handle, kernel_path));
  if (!session->network_limit) plan_and_run(handle);
  INSIST(cutensorDestroy(handle));
}

/* The CPU's helpers keep their tiles, and a second session brings in any helper that a fault left out. */
static void take_turn(void) {
  run_session();
  outcome->struck = fault.struck;
  fault.countdown = 0;
  if (fault.struck && strcmp(device_name, "cpu") == 0) run_session();
  outcome->held = fault.held;
}

static void find_rank(void) {
  cutensorHandle_t handle = NULL;
  if (ricciCreate(&handle, device_name)) give_up("ricciCreate", ricciGetLastError());
  Case problem = trial.problem;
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
    if (result) fail_msg("%s: status %#x with a countdown of %d", session->name, result, fault.countdown);   \
  } while (0)

static void fail_each_call(FaultKind kind) {
  fault = (Fault){.kind = kind};
  IN_CHILD(take_turn());
  const Holdings usual = outcome->held;
  assert_int_equal(usual.driver, 0);
  do {
    fault.countdown++;
    IN_CHILD(take_turn());
    if (outcome->held.host != usual.host || outcome->held.driver != 0)
      fail_msg("%s: turn %d leaks %d on the host and %d in the driver", session->name, fault.countdown,
               outcome->held.host - usual.host, outcome->held.driver);
  } while (outcome->struck);
  print_message("%s: %d %s calls\n", session->name, fault.countdown - 1, kind ? "driver" : "host");
  assert_true(fault.countdown > 1);
}

static void begin_trial(cutensorHandle_t host) {
  Case problem = case_of(session->kind, session->type, session->modes, session->extents);
  problem.tuning = session->tuning;
  problem.jit = session->jit;
  problem.padded = session->padded;
  problem.tensor[D].stride[1] += session->padded;
  problem.left[0] = problem.right[1] = session->padded;
  assert_int_equal(trial_begin(&trial, host, &problem), 0);
  /* This leaves the reference worked out. */
  (void)trial_verify(&trial);
}

static void run_sessions(const char *device, FaultKind last_kind) {
  cutensorHandle_t host = NULL;
  assert_int_equal(ricciCreate(&host, "cpu"), 0);
  device_name = device;
  for (session = sessions; session < sessions + COUNT_OF(sessions); session++) {
    if (!session->network_limit) begin_trial(host);
    outcome->rank = session->strategy && last_kind == FAULT_DRIVER ? -1 : 0;
    if (outcome->rank < 0) IN_CHILD(find_rank());
    for (FaultKind kind = 0; kind <= last_kind; kind++) fail_each_call(kind);
    if (!session->network_limit) trial_end(&trial);
  }
  assert_int_equal(remove(plan_path) | remove(kernel_path) | (int)cutensorDestroy(host), 0);
}

static void on_the_cpu(void **state) { run_sessions("cpu", FAULT_HOST); }

static void on_the_gpu(void **state) {
  if (fault_enter_driver()) {
    run_sessions("gpu", FAULT_DRIVER);
    return;
  }
  print_message("Skipped: it needs the emulator, and a build with GPU kernels\n");
  skip();
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  snprintf(plan_path, sizeof plan_path, "plans-%d", (int)getpid());
  snprintf(kernel_path, sizeof kernel_path, "kernels-%d", (int)getpid());
  const struct CMUnitTest tests[] = {cmocka_unit_test(on_the_cpu), cmocka_unit_test(on_the_gpu)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
