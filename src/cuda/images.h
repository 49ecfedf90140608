/* The compiled kernels, which the build embeds from the list in kernels/images.cmake. */
#ifndef RICCI_CUDA_IMAGES_H
#define RICCI_CUDA_IMAGES_H

typedef struct {
  const char *name;
  const unsigned char *begin, *end; /* a fat binary */
  void *library;                    /* the driver's handle, once loaded */
  /* Its file among the embedded sources, or NULL unless it gains from JIT; and its lines of #define. */
  const char *source, *definitions;
} GpuImage;

/* Ends with a NULL name. Empty in a build without RICCI_CUDA. */
extern GpuImage gpu_images[];

/* 1000 major + 10 minor of the nvcc that compiled them, or 0 if none did. */
extern const int gpu_images_toolkit_version;

#endif
