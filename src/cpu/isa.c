#include "cpu/isa.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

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
extern const PairKernels avx512bf16_pairs_kernels;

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

/* Every processor with AVX2 and FMA has F16C. */
static const InstructionSet *widest(void) {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return &portable;
  bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("bmi2");
  if (!has_avx512) return &avx2;
  /* Intel's dot product is slower than its two multiply-adds. */
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd") ? &avx512bf16 : &avx512;
}
#else
static const InstructionSet *widest(void) { return &portable; }
#endif

Status isa_choose(const InstructionSet **isa) {
  static const char *const names[] = {"portable", "avx2", "avx512", "avx512bf16"};
  const char *cap = getenv("RICCI_CPU_ISA");
  char name[16], more;
  int words = cap ? sscanf(cap, "%15s %c", name, &more) : 0;
  *isa = widest();
  if (words <= 0) return CUTENSOR_STATUS_SUCCESS;

  bool known = false;
  for (int i = 0; i < COUNT_OF(names); i++) known |= strcasecmp(name, names[i]) == 0;
  if (words > 1 || !known)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "RICCI_CPU_ISA is '%s', not portable, avx2, avx512 or avx512bf16", cap);
  for (const InstructionSet *set = *isa; set; set = set->narrower)
    if (strcasecmp(name, set->name) == 0) *isa = set;
  return CUTENSOR_STATUS_SUCCESS;
}

const ArithmeticKernels *isa_arithmetic(const InstructionSet *isa, Dtype arithmetic) {
  while (!isa->arithmetic[lane_type(arithmetic)]) isa = isa->narrower;
  return isa->arithmetic[lane_type(arithmetic)];
}
