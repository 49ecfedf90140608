#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"

static thread_local char last_error[512];

Status fail(Status status, const char *format, ...) {
  /* The arguments may include the previous message. */
  char message[sizeof last_error];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  (void)snprintf(last_error, sizeof last_error, "%s", message);
  LOG(LOG_ERROR, "%s", message);
  return status;
}

const char *last_error_message(void) { return last_error; }
