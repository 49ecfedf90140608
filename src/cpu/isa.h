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
  const PairKernels *pairs;    /* or NULL */
  bool (*permits_pairs)(void); /* asks the system, where that is needed */
};

/* The widest that the processor has and RICCI_CPU_ISA allows. */
Status isa_choose(const InstructionSet **isa);

/* NULL if the set has none, or the system refuses them. Asking has an effect on the whole process, so it
 * waits for a plan that needs them. */
const PairKernels *isa_pairs(const InstructionSet *isa);

const ArithmeticKernels *isa_arithmetic(const InstructionSet *isa, Dtype arithmetic);

/* The type of each part of a complex type, and any other type itself. */
static inline Dtype lane_type(Dtype type) {
  return type == DTYPE_C32 ? DTYPE_F32 : type == DTYPE_C64 ? DTYPE_F64 : type;
}

#endif
