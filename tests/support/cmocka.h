/* cmocka, with the headers that it needs before it. */
#ifndef RICCI_TESTS_CMOCKA_H
#define RICCI_TESTS_CMOCKA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* The analyser must know that a failed assertion does not return. */
#ifdef __clang_analyzer__
#undef assert_non_null
#define assert_non_null(pointer) ((pointer) ? (void)0 : __builtin_unreachable())
#endif

static inline void check_contains(const char *text, const char *part, const char *file, int line) {
  if (strstr(text, part)) return;
  print_error("\"%s\" lacks \"%s\"\n", text, part);
  _fail(file, line);
}

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

#endif
