/* `ricci run`: starts a program with this command's own libraries in place of any other cuTENSOR. */
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

/* As a shell's. */
enum { EXIT_NOT_RUNNABLE = 126, EXIT_NOT_FOUND = 127 };

static const char usage[] =
    "Usage: ricci run [--] PROGRAM [ARGUMENT...]\n\n"
    "Runs the program, and those that it starts, on Ricci, even where NVIDIA's cuTENSOR is installed.\n"
    "It sets LD_PRELOAD, LD_LIBRARY_PATH and TENFERRO_CUTENSOR_PATH.\n";

static char *join(const char *first, const char *between, const char *second) {
  char *text = nullptr;
  if (asprintf(&text, "%s%s%s", first, between, second) < 0) quit(EXIT_FAILURE, "out of host memory");
  return text;
}

static void set_variable(const char *name, const char *value) {
  if (setenv(name, value, 1) != 0) quit(EXIT_FAILURE, "cannot set %s: %s", name, strerror(errno));
}

/* An empty entry in a search path would mean the current folder. */
static void put_first(const char *name, const char *entry) {
  const char *rest = getenv(name);
  char *list = rest && *rest ? join(entry, ":", rest) : join(entry, "", "");
  set_variable(name, list);
  free(list);
}

static void preload(const char *folder, const char *name) {
  char *path = join(folder, "/", name);
  if (access(path, R_OK) != 0) quit(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
  put_first("LD_PRELOAD", strchr(path, ' ') ? name : path);
  free(path);
}

static void point_at_libraries(void) {
  Dl_info loaded;
  char *library = dladdr(ricciGetVersion(), &loaded) ? realpath(loaded.dli_fname, nullptr) : nullptr;
  if (!library) quit(EXIT_FAILURE, "cannot find the folder of libcutensor.so.2");
  set_variable("TENFERRO_CUTENSOR_PATH", library);
  const char *folder = dirname(library);
  if (strpbrk(folder, ":;"))
    quit(EXIT_FAILURE, "the loader cannot search a folder with ':' or ';' in its name: move Ricci from %s",
         folder);
  if (strchr(folder, ' '))
    (void)fprintf(stderr,
                  "ricci: LD_PRELOAD cannot hold the space in '%s', so a cuTENSOR in the program's own RPATH "
                  "would come first\n",
                  folder);
  put_first("LD_LIBRARY_PATH", folder);
  preload(folder, "libcutensorMp.so.2");
  preload(folder, "libcutensorMg.so.2");
  preload(folder, "libcutensor.so.2");
  free(library);
}

void launch(char **words) {
  if (*words && (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)) {
    printf("%s", usage);
    return;
  }
  if (*words && strcmp(*words, "--") == 0) words++;
  if (!*words) quit(EXIT_USAGE, "no program to run; for example: ricci run python script.py");
  point_at_libraries();
  execvp(words[0], words);
  quit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE, "cannot run '%s': %s", words[0],
       strerror(errno));
}
