/* Stacks to switch between. swapcontext would make a system call on every switch. */
#ifndef RICCI_TESTS_FIBER_H
#define RICCI_TESTS_FIBER_H

#include <stddef.h>

/* A zeroed one stands for the thread's own stack. */
typedef struct {
  void *stack_pointer;
  const void *stack;
  size_t stack_bytes;
} Fiber;

/* The next switch to the fiber calls `entry`, which must not return. False if no stack can be had. */
bool fiber_start(Fiber *fiber, void (*entry)(void));
/* With `for_good`, `from` must be started afresh before it is switched to again. */
void fiber_switch(Fiber *from, Fiber *to, bool for_good);

#endif
