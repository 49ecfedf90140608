/* Calls a public function with each argument in turn wrong and the others right. */
#ifndef RICCI_TESTS_ARGUMENTS_H
#define RICCI_TESTS_ARGUMENTS_H

#include "suite/suite.h"

enum { MOST_ARGUMENTS = 18, MOST_WRONG_VALUES = 10, UNKNOWN = 1000 };

/* Every argument is an integer or a pointer, and so is passed as one word. */
typedef intptr_t Word;
#define SIX_WORDS Word, Word, Word, Word, Word, Word
typedef cutensorStatus_t (*Function)(SIX_WORDS, SIX_WORDS, SIX_WORDS);

typedef struct {
  Word right;
  const char *cause; /* what the message must name */
  int wrong_count;
  Word wrong[MOST_WRONG_VALUES];
} Argument;

#define ARGUMENT(right, cause, ...)                                                                          \
  ((Argument){(Word)(right), cause, COUNT_OF(((Word[]){__VA_ARGS__})), {__VA_ARGS__}})

static inline Argument anything(const void *right) { return (Argument){.right = (Word)right}; }
static inline Argument pointer(const void *right, const char *name) { return ARGUMENT(right, name, 0); }
static inline Argument choice(int right, const char *name) {
  return ARGUMENT(right, name, -UNKNOWN, UNKNOWN, INT32_MIN, INT32_MAX);
}
static inline Argument unary(const char *name) {
  return ARGUMENT(CUTENSOR_OP_IDENTITY, name, 0, -1, UNKNOWN, INT32_MIN, INT32_MAX, CUTENSOR_OP_ADD);
}
static inline Argument binary(const char *name) {
  return ARGUMENT(CUTENSOR_OP_ADD, name, 0, -1, UNKNOWN, INT32_MIN, INT32_MAX, CUTENSOR_OP_EXP);
}
static inline Argument size(Word right) {
  return ARGUMENT(right, "sizeInBytes", 0, -1, right - 1, right + 1);
}

static inline Argument or_null(Argument argument) {
  argument.wrong[argument.wrong_count++] = 0;
  return argument;
}

static inline Argument with_right(Argument argument, const void *right) {
  argument.right = (Word)right;
  return argument;
}

/* Of objects of several kinds, all the others are wrong. */
Argument one_of(void *const *objects, int count, int right, const char *name);

/* Where a call puts its result, which a refusal must leave alone. */
typedef union {
  void *made;
  ricciDeviceInfo_t info;
} Result;
extern Result result;
#define RESULT(name) pointer(&result, name)

/* It ends with the right call, and gives what that made. */
void *check_arguments(const char *name, Function function, const Argument *arguments);

#define CHECK(function, ...)                                                                                 \
  check_arguments(#function, (Function)(void (*)(void))(function), (Argument[MOST_ARGUMENTS]){__VA_ARGS__})

#endif
