/* The logger's settings. */
#include "api/objects.h"

Status cutensorLoggerSetCallback(cutensorLoggerCallback_t callback) {
  log_set_callback(callback);
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorLoggerSetFile(FILE *file) {
  log_set_file(file);
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorLoggerOpenFile(const char *logFile) {
  LOG_CALL("logFile=%s", logFile ? logFile : "NULL");
  TRY(check_not_null(logFile, "logFile"));
  return log_open_file(logFile);
}

Status cutensorLoggerSetLevel(int32_t level) {
  LOG_CALL("level=%d", level);
  return log_set_level(level);
}

Status cutensorLoggerSetMask(int32_t mask) {
  LOG_CALL("mask=%d", mask);
  return log_set_mask(mask);
}

Status cutensorLoggerForceDisable(void) {
  log_disable_for_good();
  return CUTENSOR_STATUS_SUCCESS;
}
