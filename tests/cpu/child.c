#include "child.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SECONDS = 300 };

cutensorHandle_t handle;

int set_environment(void **) {
  return setenv("OMP_NUM_THREADS", "3", 1) || unsetenv("RICCI_CPU_ISA") || unsetenv("OMP_WAIT_POLICY");
}

void *share_with_children(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

bool succeeds_in_child(bool (*check)(void)) {
  fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on with the tests in the child */
    alarm(CHILD_SECONDS);
    _exit(check() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool open_cpu(void) { return !ricciCreate(&handle, "cpu"); }

bool is_right(Case problem) {
  Trial trial;
  bool right = !trial_begin(&trial, handle, &problem) && trial_run(&trial, 0);
  if (!right) trial_report(&trial, stderr);
  trial_end(&trial);
  return right;
}
