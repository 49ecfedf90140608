/* Outside the core library, a failure is handed to it, so that there is one last error and one log. */
#include <ricci.h>
#include <stdarg.h>

#include "base/log.h"

Status fail(Status status, const char *format, ...) {
  char message[LOG_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return ricciFail(status, message);
}
