#include "base/library.h"

#include <dlfcn.h>
#include <stddef.h>

static void *open_first(const char *const *files, int flags) {
  void *library = nullptr;
  for (; *files && !library; files++) library = dlopen(*files, RTLD_LAZY | RTLD_LOCAL | flags);
  return library;
}

void *library_open(const char *const *files) {
  void *library = open_first(files, RTLD_NOLOAD);
  return library ? library : open_first(files, 0);
}

const char *library_find(void *library, const LibraryFunction *functions, int count) {
  const char *missing = nullptr;
  for (int i = 0; i < count; i++) {
    *functions[i].address = dlsym(library, functions[i].name);
    if (!*functions[i].address) missing = functions[i].name;
  }
  return missing;
}
