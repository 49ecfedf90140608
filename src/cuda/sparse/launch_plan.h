/* What a block-sparse kernel's planner gives to the engine. */
#ifndef RICCI_CUDA_SPARSE_LAUNCH_PLAN_H
#define RICCI_CUDA_SPARSE_LAUNCH_PLAN_H

#include <stdlib.h>

#include "cuda/kernels/sparse/parameters.h"
#include "cuda/launch.h"
#include "sparse/product.h"

enum { MOST_PASSES = 3 };

/* One launch, with the parameters in which launches differ. */
typedef struct {
  const char *image, *name; /* no image means that of the plan's element */
  GpuGrid grid;
  int first_stage, stages, stage_bytes;
  bool only_multiplies; /* so it is left out if alpha is 0 */
} Pass;

/* Offsets in the workspace. */
typedef struct {
  uint64_t pointers, pieces, panels, verdicts, needs_redo;
  uint64_t end, limit;
} WorkspaceMap;

typedef struct {
  const SparseProduct *product;
  const Device *device;
  Dtype element;
  bool is_dots; /* no output has more than one row or column */
  WorkspaceMap workspace;
  /* The rest is the planner's to fill in. */
  bool swapped;
  List tables; /* of Quads */
  int pass_count;
  Pass pass[MOST_PASSES];
  SparseParameters parameters;
  char description[160];
} LaunchPlan;

static inline Pass *add_pass(LaunchPlan *plan, const char *name, uint32_t blocks, uint32_t threads,
                             uint32_t shared_bytes) {
  Pass *pass = &plan->pass[plan->pass_count++];
  *pass = (Pass){.name = name, .grid = {blocks, threads, shared_bytes, true}};
  return pass;
}

static inline bool workspace_has_room(const LaunchPlan *plan, double bytes) {
  return (double)plan->workspace.end + bytes <= (double)plan->workspace.limit;
}

/* Gives the offset of that many more bytes. */
uint64_t workspace_take(LaunchPlan *plan, uint64_t bytes);

static inline int parts_of(const LaunchPlan *plan) { return 1 + dtype_is_complex(plan->element); }

/* The steps that one instruction of the tensor cores takes, and that a stage holds. */
static inline int slice_depth(const LaunchPlan *plan) { return 8 / parts_of(plan); }
int stage_depth(const LaunchPlan *plan);

/* What the kernels keep in shared memory: the one type of all the operands, or else the widest. */
Dtype kernel_element(const SparseProduct *product);
bool kernel_converts(const SparseProduct *product);
/* Single precision, on a card whose double precision is slow. */
bool multiplies_plainly(const LaunchPlan *plan);

/* The caller's operand that the kernel knows by that index, and the other way round. */
static inline OperandIndex oriented(const LaunchPlan *plan, OperandIndex operand) {
  return plan->swapped && operand < OPERAND_C ? OPERAND_B - operand : operand;
}

static inline LoopRole oriented_role(const LaunchPlan *plan, LoopRole role) {
  return plan->swapped && role <= ROLE_N ? ROLE_N - role : role;
}

/* As sparse_loops, with the kernel's A and B. */
void oriented_loops(const LaunchPlan *plan, const OutputBlock *output, const BlockPair *pair, Loop *loop);

/* Appends that many bytes, padded to whole quads, and gives the first quad. NULL stands for zeros. */
Status append_table(LaunchPlan *plan, const void *data, size_t bytes, uint32_t *first);

/* Refuses more than the tables can count. */
Status check_tile_count(double tiles);

/* The cost models look at the outputs with a large share of the work, and at a sample of the others. This
 * gives how many an output stands for. */
double sample_weight(const SparseProduct *product, uint32_t output);

/* The thin kernel declines most products, and then leaves the tables empty. The other planner takes any. */
Status plan_thin(LaunchPlan *plan, bool *applies);
Status plan_matrices(LaunchPlan *plan);

#endif
