/* Compiles one kernel with its parameters as constants. A recipe defines these, and includes this file:
 *   SOURCE, WANTED    the file, and the kernel in it
 *   NAME              what to call the result
 *   THREADS, BLOCKS   its grid
 *   WORDS             its parameters, 64 bits at a time
 *   VARYING_BYTES     the offsets of those that were seen to differ from call to call */
#define blockDim (uint3{THREADS, 1, 1})
#define gridDim (uint3{BLOCKS, 1, 1})
#define __builtin_clz __clz

#include "live.cuh"

/* As templates, the file's other kernels cost nothing. */
#undef KERNEL
#define KERNEL(name, Type, max_threads, min_blocks)                                                          \
  struct name {                                                                                              \
    using Parameters = Type;                                                                                 \
    static constexpr int MAX_THREADS = max_threads, MIN_BLOCKS = min_blocks;                                 \
    template <int = 0>                                                                                       \
    static DEVICE void body(const Parameters &p);                                                            \
  };                                                                                                         \
  template <int>                                                                                             \
  DEVICE void name::body(const Parameters &p)

/* Lets a kernel leave out, even as templates, the forms that an int among its parameters rules out.
 * NVRTC has no offsetof. */
constexpr uint64_t known_words[] = {WORDS};
#define KNOWN_INT_AT(offset) ((int)(known_words[(offset) / 8] >> (offset) % 8 * 8))
#define MAY_EQUAL(Type, member, value) (KNOWN_INT_AT(__INTADDR__(&((Type *)0)->member)) == (value))

#include SOURCE

using Parameters = WANTED::Parameters;

__constant__ __align__(16) const uint64_t parameter_words[] = {WORDS};
static_assert(sizeof parameter_words >= sizeof(Parameters));

DEVICE const void *constant_parameters() { return parameter_words; }

/* It is defined nowhere, so the kernel compiles only if no call to it is left. */
extern "C" __device__ void a_member_that_varies_is_not_live();

template <int... OFFSETS>
DEVICE void check_that_live() {
  static const Parameters blank = {};
  const bool *marks = reinterpret_cast<const bool *>(&blank);
  if (!((OFFSETS >= sizeof blank || marks[OFFSETS]) && ...)) a_member_that_varies_is_not_live();
}

struct alignas(Parameters) ParameterBytes {
  char byte[sizeof(Parameters)];
};

extern "C" __global__ void __launch_bounds__(WANTED::MAX_THREADS, WANTED::MIN_BLOCKS) NAME(ParameterBytes) {
  check_that_live<VARYING_BYTES>();
  WANTED::body(*static_cast<const Parameters *>(constant_parameters()));
}
