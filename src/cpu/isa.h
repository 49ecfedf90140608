/* The instruction sets that kernels are built for. */
#ifndef RICCI_CPU_ISA_H
#define RICCI_CPU_ISA_H

#include "base/status.h"
#include "cpu/kernels/kernels.h"

typedef struct InstructionSet InstructionSet;
struct InstructionSet {
  const char *name;
  const InstructionSet *narrower; /* every processor with this set has that one too */
  const MoveKernels *move;
  const ArithmeticKernels *arithmetic[DTYPE_COUNT];
  const PairKernels *pairs; /* or NULL */
};

/* The widest that the processor has and RICCI_CPU_ISA allows. */
Status isa_choose(const InstructionSet **isa);

const ArithmeticKernels *isa_arithmetic(const InstructionSet *isa, Dtype arithmetic);

/* The type of each part of a complex type, and any other type itself. */
static inline Dtype lane_type(Dtype type) {
  return type == DTYPE_C32 ? DTYPE_F32 : type == DTYPE_C64 ? DTYPE_F64 : type;
}

#endif
