/* NVRTC may or may not have this type built in. The kernels only meet its name. */
#define cudaDataType_t int
