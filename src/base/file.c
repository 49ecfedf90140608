#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

static Status fail_on(const char *action, const char *path, const char *reason) {
  return fail(CUTENSOR_STATUS_IO_ERROR, "cannot %s '%s': %s", action, path, reason);
}

Status file_read(const char *path, size_t limit, void **contents, size_t *bytes) {
  struct stat facts;
  if (stat(path, &facts) != 0) return fail_on("read", path, strerror(errno));
  if (!S_ISREG(facts.st_mode)) return fail_on("read", path, "it is not a regular file");
  FILE *file = fopen(path, "rbe");
  if (!file) return fail_on("read", path, strerror(errno));
  size_t wanted = (size_t)facts.st_size < limit ? (size_t)facts.st_size : limit;
  void *buffer = malloc(wanted + 1);
  *bytes = buffer ? fread(buffer, 1, wanted, file) : 0;
  int error = ferror(file) ? errno : 0;
  (void)fclose(file);
  if (!buffer) return fail_to_allocate("a file's contents");
  if (error) {
    free(buffer);
    return fail_on("read", path, strerror(error));
  }
  *contents = buffer;
  return CUTENSOR_STATUS_SUCCESS;
}

bool file_is_empty(const char *path) {
  struct stat facts;
  return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size == 0;
}

static bool write_and_close(FILE *file, const void *contents, size_t bytes) {
  bool written = fwrite(contents, 1, bytes, file) == bytes && fflush(file) == 0 && fsync(fileno(file)) == 0;
  return fclose(file) == 0 && written;
}

Status file_write_atomically(const char *path, const void *contents, size_t bytes) {
  static atomic_uint serial;
  char resolved[PATH_MAX], draft[PATH_MAX + 64];
  const char *target = realpath(path, resolved) ? resolved : path;
  /* Renaming would put a file in the place of a device or a pipe. */
  struct stat facts;
  const bool exists = stat(target, &facts) == 0;
  if (exists && !S_ISREG(facts.st_mode)) return fail_on("write", path, "it is not a regular file");

  /* Not mkstemp, whose files only their owner can read. */
  text_append(&(Text){draft, sizeof draft, 0}, "%s.%d-%ld-%u", target, (int)getpid(), (long)time(nullptr),
              serial++);
  FILE *file = fopen(draft, "wbxe");
  if (!file) return fail_on("write", path, strerror(errno));
  /* Not every file system has permissions. */
  if (exists) (void)fchmod(fileno(file), facts.st_mode & ACCESSPERMS);
  if (write_and_close(file, contents, bytes) && rename(draft, target) == 0) return CUTENSOR_STATUS_SUCCESS;
  Status status = fail_on("write", path, strerror(errno));
  (void)remove(draft);
  return status;
}
