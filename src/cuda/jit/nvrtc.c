#include "cuda/jit/nvrtc.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/library.h"
#include "base/log.h"
#include "base/text.h"
#include "cuda/jit/sources.h"

/* The part of NVRTC's interface that we use. Each function returns 0 for success. */
typedef struct Program Program;
int nvrtcVersion(int *major, int *minor);
int nvrtcCreateProgram(Program **program, const char *source, const char *name, int header_count,
                       const char *const *headers, const char *const *header_names);
int nvrtcCompileProgram(Program *program, int option_count, const char *const *options);
int nvrtcGetProgramLogSize(Program *program, size_t *bytes);
int nvrtcGetProgramLog(Program *program, char *log);
int nvrtcGetCUBINSize(Program *program, size_t *bytes);
int nvrtcGetCUBIN(Program *program, char *code);
int nvrtcDestroyProgram(Program **program);

#define NVRTC_FUNCTIONS(X)                                                                                   \
  X(nvrtcVersion)                                                                                            \
  X(nvrtcCreateProgram)                                                                                      \
  X(nvrtcCompileProgram)                                                                                     \
  X(nvrtcGetProgramLogSize)                                                                                  \
  X(nvrtcGetProgramLog)                                                                                      \
  X(nvrtcGetCUBINSize)                                                                                       \
  X(nvrtcGetCUBIN)                                                                                           \
  X(nvrtcDestroyProgram)

static struct {
  NVRTC_FUNCTIONS(LIBRARY_MEMBER)
  bool loaded;
} nvrtc;

static void load(void) {
#define NVRTC_FUNCTION(name) {#name, (void **)&nvrtc.name},
  const LibraryFunction functions[] = {NVRTC_FUNCTIONS(NVRTC_FUNCTION)};
  void *library = library_open((const char *[]){"libnvrtc.so.13", "libnvrtc.so.12", nullptr});
  nvrtc.loaded = library && !library_find(library, functions, COUNT_OF(functions));
}

/* One of the program's results, or NULL. The caller frees it. */
static char *fetch(Program *program, int (*get_size)(Program *, size_t *), int (*get)(Program *, char *),
                   size_t *bytes) {
  char *result = get_size(program, bytes) == 0 ? malloc(*bytes) : nullptr;
  if (result && get(program, result) == 0) return result;
  free(result);
  return nullptr;
}

static char *compile(Program *program, int architecture, size_t *bytes) {
  char target[32];
  text_append(&(Text){target, sizeof target, 0}, "-arch=sm_%d%s", architecture,
              architecture == 90 ? "a" : "");
  const char *const options[] = {target, "-std=c++20", "-default-device", "--minimal", "--no-cache"};
  /* The last two save time and leave the user's disk alone, but older releases may not know them. */
  int major = 0, minor = 0;
  nvrtc.nvrtcVersion(&major, &minor);
  if (nvrtc.nvrtcCompileProgram(program, COUNT_OF(options) - (major < 13 ? 2 : 0), options) == 0)
    return fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, bytes);
  char *log = fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, bytes);
  LOG(LOG_HINT, "NVRTC failed, so the precompiled kernel serves: %s", log ? log : "");
  free(log);
  return nullptr;
}

char *nvrtc_compile(const char *source, int architecture, size_t *bytes) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  Program *program = nullptr;
  if (!nvrtc.loaded || nvrtc.nvrtcCreateProgram(&program, source, "recipe.cu", jit_source_count,
                                                jit_source_texts, jit_source_names) != 0) {
    LOG(LOG_HINT, "libnvrtc is missing or unusable, so the precompiled kernel serves");
    return nullptr;
  }
  char *code = compile(program, architecture, bytes);
  nvrtc.nvrtcDestroyProgram(&program);
  return code;
}
