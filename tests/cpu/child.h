/* The library reads its environment once, so every check runs in a child of a process that has never opened
 * the CPU. */
#ifndef RICCI_TESTS_CPU_CHILD_H
#define RICCI_TESTS_CPU_CHILD_H

#include "support/cmocka.h"
#include "support/trial.h"

/* Set by open_cpu. */
extern cutensorHandle_t handle;

/* A test's set-up: three threads, and the widest instruction set. */
int set_environment(void **state);
/* Memory in which children can report to their parent, or NULL. */
void *share_with_children(size_t bytes);
bool succeeds_in_child(bool (*check)(void));

bool open_cpu(void);
bool is_right(Case problem);

#endif
