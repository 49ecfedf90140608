/* The kernels' sources and all that they include, which the build embeds. */
#ifndef RICCI_CUDA_JIT_SOURCES_H
#define RICCI_CUDA_JIT_SOURCES_H

extern const int jit_source_count;
extern const char *const jit_source_names[], *const jit_source_texts[];

/* A hash of them all. */
extern const char jit_sources_fingerprint[];

#endif
