#include "fiber.h"

#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, STACK_BYTES = 256 << 10, SAVED_REGISTERS = 6 };

/* Saves the System V callee-saved registers on one stack, and restores them from another. */
void swap_stacks(void **from, void *to);
/* The first return address of a fiber: calls r12 with rbx as the argument. */
void first_frame(void);
__asm__(".pushsection .text\n"
        "swap_stacks:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        "first_frame:\n"
        "  mov %rbx, %rdi; call *%r12\n"
        ".popsection");

#ifdef __SANITIZE_ADDRESS__
enum { SANITIZED = true };
#else
enum { SANITIZED = false };
#endif

static Fiber *just_left;

/* This also learns the bounds of the thread's own stack. */
static void finish_switch(void *fake_stack) {
  if (SANITIZED) __sanitizer_finish_switch_fiber(fake_stack, &just_left->stack, &just_left->stack_bytes);
}

static void begin(void (*entry)(void)) {
  finish_switch(nullptr);
  entry();
}

static bool map_stack(Fiber *fiber) {
  static size_t mapped;
  char *memory =
      mmap(nullptr, PAGE_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory, PAGE_BYTES, PROT_NONE) != 0) return false;
  fiber->stack = memory + PAGE_BYTES;
  /* Staggered, or the tops of all stacks would share a few cache sets. */
  fiber->stack_bytes = STACK_BYTES - mapped++ * 320 % PAGE_BYTES;
  return true;
}

bool fiber_start(Fiber *fiber, void (*entry)(void)) {
  if (!fiber->stack && !map_stack(fiber)) return false;
  const char *top = (const char *)fiber->stack + fiber->stack_bytes;
  /* The frames of its last life never returned. */
  if (fiber->stack_pointer)
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack_pointer, top - (char *)fiber->stack_pointer);
  uintptr_t *frame = (uintptr_t *)top - SAVED_REGISTERS - 1;
  enum { R12 = 3, RBX, RBP, RETURN_ADDRESS };
  frame[R12] = (uintptr_t)begin;
  frame[RBX] = (uintptr_t)entry;
  frame[RBP] = 0;
  frame[RETURN_ADDRESS] = (uintptr_t)first_frame;
  fiber->stack_pointer = frame;
  return true;
}

void fiber_switch(Fiber *from, Fiber *to, bool for_good) {
  void *fake_stack = nullptr;
  just_left = from;
  if (SANITIZED) __sanitizer_start_switch_fiber(for_good ? nullptr : &fake_stack, to->stack, to->stack_bytes);
  swap_stacks(&from->stack_pointer, to->stack_pointer);
  finish_switch(fake_stack);
}
