/* Compiling with NVRTC, which is loaded on first need. Any number of threads may do so at once. */
#ifndef RICCI_CUDA_JIT_NVRTC_H
#define RICCI_CUDA_JIT_NVRTC_H

#include <stddef.h>

/* The source may include the embedded files. Returns machine code, which the caller frees; or NULL, and logs
 * the reason as a hint. */
char *nvrtc_compile(const char *source, int architecture, size_t *bytes);

#endif
