#include "base/log.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

enum { MASK_OF_ALL_LEVELS = (1 << LOG_API) - 1 };

atomic_int log_mask;

static struct {
  pthread_mutex_t lock;
  cutensorLoggerCallback_t callback;
  FILE *file;
  bool owns_file, disabled;
} logger = {.lock = PTHREAD_MUTEX_INITIALIZER};

static thread_local const char *current_function = "cutensor";

void log_enter(const char *function) { current_function = function; }

static void write_line(FILE *file, LogLevel level, const char *message) {
  static const char *const level_names[] = {[LOG_ERROR] = "Error",
                                            [LOG_TRACE] = "Trace",
                                            [LOG_HINT] = "Hint",
                                            [LOG_HEURISTICS] = "Info",
                                            [LOG_API] = "Api"};
  time_t now = time(nullptr);
  struct tm local;
  char stamp[32] = "";
  if (localtime_r(&now, &local)) (void)strftime(stamp, sizeof stamp, "%F %T", &local);
  (void)fprintf(file, "[%s][Ricci][%d][%s][%s] %s\n", stamp, (int)getpid(), level_names[level],
                current_function, message);
  (void)fflush(file);
}

void log_write(LogLevel level, const char *format, ...) {
  char message[LOG_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);

  pthread_mutex_lock(&logger.lock);
  if (logger.file) write_line(logger.file, level, message);
  cutensorLoggerCallback_t callback = logger.callback;
  pthread_mutex_unlock(&logger.lock);
  /* Outside the lock, as the callback may call the library. */
  if (callback) callback((int32_t)level, current_function, message);
}

Status log_set_mask(int mask) {
  if (mask < 0) return fail(CUTENSOR_STATUS_INVALID_VALUE, "the log mask is %d; it cannot be negative", mask);
  pthread_mutex_lock(&logger.lock);
  if (!logger.disabled) atomic_store(&log_mask, mask & MASK_OF_ALL_LEVELS);
  pthread_mutex_unlock(&logger.lock);
  return CUTENSOR_STATUS_SUCCESS;
}

Status log_set_level(int level) {
  if (level < 0)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "the log level is %d; it cannot be negative", level);
  return log_set_mask(level < LOG_API ? (1 << level) - 1 : MASK_OF_ALL_LEVELS);
}

void log_disable_for_good(void) {
  pthread_mutex_lock(&logger.lock);
  logger.disabled = true;
  atomic_store(&log_mask, 0);
  pthread_mutex_unlock(&logger.lock);
}

void log_set_callback(cutensorLoggerCallback_t callback) {
  pthread_mutex_lock(&logger.lock);
  logger.callback = callback;
  pthread_mutex_unlock(&logger.lock);
}

static void replace_file(FILE *file, bool owned) {
  pthread_mutex_lock(&logger.lock);
  if (logger.owns_file) (void)fclose(logger.file);
  logger.file = file;
  logger.owns_file = owned;
  pthread_mutex_unlock(&logger.lock);
}

void log_set_file(FILE *file) { replace_file(file, false); }

Status log_open_file(const char *path) {
  FILE *file = fopen(path, "we");
  if (!file)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "cannot open the log file '%s': %s", path, strerror(errno));
  replace_file(file, true);
  return CUTENSOR_STATUS_SUCCESS;
}

/* In the pattern, %i stands for the process's id. */
static Status open_file_by_pattern(const char *pattern) {
  char path[PATH_MAX + 1] = "";
  Text text = {path, sizeof path, 0};
  for (const char *mark; (mark = strstr(pattern, "%i")); pattern = mark + 2)
    text_append(&text, "%.*s%d", (int)(mark - pattern), pattern, (int)getpid());
  text_append(&text, "%s", pattern);
  return log_open_file(path);
}

static Status set_from_variable(const char *name, Status (*set)(int)) {
  const char *text = getenv(name);
  if (!text || !*text) return CUTENSOR_STATUS_SUCCESS;
  int number = 0;
  if (!text_to_int(text, &number))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is '%s', which is not a number", name, text);
  return set(number);
}

/* Loading the library has no status to return, and the logger itself may be what is broken. */
static void warn_unless_success(Status status) {
  if (status != CUTENSOR_STATUS_SUCCESS) (void)fprintf(stderr, "ricci: %s\n", last_error_message());
}

__attribute__((constructor)) static void read_environment(void) {
  logger.file = stdout;
  const char *pattern = getenv("CUTENSOR_LOG_FILE");
  if (pattern && *pattern) warn_unless_success(open_file_by_pattern(pattern));
  warn_unless_success(set_from_variable("CUTENSOR_LOG_LEVEL", log_set_level));
  warn_unless_success(set_from_variable("CUTENSOR_LOG_MASK", log_set_mask));
}
