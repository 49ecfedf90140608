/* The process-wide logger. */
#ifndef RICCI_BASE_LOG_H
#define RICCI_BASE_LOG_H

#include <stdatomic.h>
#include <stdio.h>

#include "base/status.h"

typedef enum { LOG_ERROR = 1, LOG_TRACE, LOG_HINT, LOG_HEURISTICS, LOG_API } LogLevel;

enum { LOG_MESSAGE_BYTES = 8192 };

/* Bit n - 1 is set while level n is on. */
extern atomic_int log_mask __attribute__((visibility("hidden")));

static inline bool log_is_on(void) {
  return __builtin_expect(atomic_load_explicit(&log_mask, memory_order_relaxed) != 0, 0);
}

static inline bool log_wants(LogLevel level) {
  return __builtin_expect(atomic_load_explicit(&log_mask, memory_order_relaxed) >> (level - 1) & 1, 0);
}

/* Names the public function that this thread's next messages belong to. */
void log_enter(const char *function);
void log_write(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

#define LOG(level, ...) (log_wants(level) ? log_write(level, __VA_ARGS__) : (void)0)

/* Opens every public function, with its arguments. */
#define LOG_CALL(...) (log_is_on() ? (log_enter(__func__), LOG(LOG_API, __VA_ARGS__)) : (void)0)

Status log_set_level(int level);
Status log_set_mask(int mask);
void log_set_callback(cutensorLoggerCallback_t callback);
void log_set_file(FILE *file);
Status log_open_file(const char *path);
void log_disable_for_good(void);

#endif
