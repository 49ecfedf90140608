#include "cpu/isa.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#ifdef __x86_64__
#include <cpuid.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

extern const MoveKernels portable_move_kernels;
extern const ArithmeticKernels portable_f32_kernels, portable_f64_kernels, portable_i32_kernels,
    portable_u32_kernels, portable_i64_kernels, portable_u64_kernels;

static const InstructionSet portable = {
    .name = "portable",
    .move = &portable_move_kernels,
    .arithmetic = {[DTYPE_F32] = &portable_f32_kernels,
                   [DTYPE_F64] = &portable_f64_kernels,
                   [DTYPE_I32] = &portable_i32_kernels,
                   [DTYPE_U32] = &portable_u32_kernels,
                   [DTYPE_I64] = &portable_i64_kernels,
                   [DTYPE_U64] = &portable_u64_kernels},
};

#ifdef __x86_64__
extern const MoveKernels avx2_move_kernels, avx512_move_kernels;
extern const ArithmeticKernels avx2_f32_kernels, avx2_f64_kernels, avx2_i32_kernels, avx2_u32_kernels,
    avx2_i64_kernels, avx2_u64_kernels, avx512_f32_kernels, avx512_f64_kernels;
extern const PairKernels avx512bf16_pairs_kernels, amx_squares_kernels;

static const InstructionSet avx2 = {
    .name = "avx2",
    .narrower = &portable,
    .move = &avx2_move_kernels,
    .arithmetic = {[DTYPE_F32] = &avx2_f32_kernels,
                   [DTYPE_F64] = &avx2_f64_kernels,
                   [DTYPE_I32] = &avx2_i32_kernels,
                   [DTYPE_U32] = &avx2_u32_kernels,
                   [DTYPE_I64] = &avx2_i64_kernels,
                   [DTYPE_U64] = &avx2_u64_kernels},
};

static const InstructionSet avx512 = {
    .name = "avx512",
    .narrower = &avx2,
    .move = &avx512_move_kernels,
    .arithmetic = {[DTYPE_F32] = &avx512_f32_kernels, [DTYPE_F64] = &avx512_f64_kernels},
};

static const InstructionSet avx512bf16 = {.name = "avx512bf16",
                                          .narrower = &avx512,
                                          .move = &avx512_move_kernels,
                                          .pairs = &avx512bf16_pairs_kernels};

static bool amx_is_permitted;

/* Linux refuses if a thread's alternate signal stack is too small for the registers. A child of fork inherits
 * the answer. The numbers are in the kernel's headers only from 5.16. */
static void request_amx(void) {
  enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
  amx_is_permitted = syscall(SYS_arch_prctl, REQUEST_PERMISSION, (long)TILE_DATA) == 0;
}

static bool permits_amx(void) {
  static pthread_once_t requested = PTHREAD_ONCE_INIT;
  pthread_once(&requested, request_amx);
  return amx_is_permitted;
}

static const InstructionSet amx = {.name = "amx",
                                   .narrower = &avx512,
                                   .move = &avx512_move_kernels,
                                   .pairs = &amx_squares_kernels,
                                   .permits_pairs = permits_amx};

/* Not every compiler's __builtin_cpu_supports knows it. */
static bool has_amx(void) {
  enum { FEATURES_LEAF = 7, BF16_AND_TILES = 1 << 22 | 1 << 24 };
  unsigned eax, ebx, ecx, edx;
  return __get_cpuid_count(FEATURES_LEAF, 0, &eax, &ebx, &ecx, &edx) &&
         (edx & BF16_AND_TILES) == BF16_AND_TILES;
}

/* Every processor with AVX2 and FMA has F16C. */
static const InstructionSet *widest(void) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return &portable;
  bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2");
  if (!has_avx512) return &avx2;
  if (!__builtin_cpu_supports("avx512bf16")) return &avx512;
  if (has_amx()) return &amx;
  /* Intel's dot product is slower than its two multiply-adds. */
  return __builtin_cpu_is("amd") ? &avx512bf16 : &avx512;
}
#else
static const InstructionSet *widest(void) { return &portable; }
#endif

/* Its place from the narrowest, or -1. */
static int width_of(const char *name) {
  static const char *const names[] = {"portable", "avx2", "avx512", "avx512bf16", "amx"};
  int width = COUNT_OF(names) - 1;
  while (width >= 0 && strcasecmp(name, names[width]) != 0) width--;
  return width;
}

Status isa_choose(const InstructionSet **isa) {
  const char *cap = getenv("RICCI_CPU_ISA");
  char name[16], more;
  int words = cap ? sscanf(cap, "%15s %c", name, &more) : 0;
  *isa = widest();
  if (words <= 0) return CUTENSOR_STATUS_SUCCESS;

  if (words > 1 || width_of(name) < 0)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "RICCI_CPU_ISA is '%s', not portable, avx2, avx512, avx512bf16 or amx", cap);
  while ((*isa)->narrower && width_of((*isa)->name) > width_of(name)) *isa = (*isa)->narrower;
  return CUTENSOR_STATUS_SUCCESS;
}

const PairKernels *isa_pairs(const InstructionSet *isa) {
  return !isa->permits_pairs || isa->permits_pairs() ? isa->pairs : nullptr;
}

const ArithmeticKernels *isa_arithmetic(const InstructionSet *isa, Dtype arithmetic) {
  while (!isa->arithmetic[lane_type(arithmetic)]) isa = isa->narrower;
  return isa->arithmetic[lane_type(arithmetic)];
}
