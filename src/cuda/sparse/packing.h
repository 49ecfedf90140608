/* Finds room in the workspace for the packed forms of the factors' blocks, and lists the work of packing
 * them. */
#ifndef RICCI_CUDA_SPARSE_PACKING_H
#define RICCI_CUDA_SPARSE_PACKING_H

#include "cuda/sparse/shapes.h"

/* Of one factor. A strip is a block with its lines and steps in some order: mostly there is one for each. */
typedef struct {
  const LaunchPlan *plan;
  const Shapes *shapes;
  OperandIndex factor;
  bool is_split;
  /* The rest starts as zeros. */
  List strips;
  uint32_t *strip_of_pair;
  double panels, rounds, lines;
  uint32_t first_panel;
} Packing;

/* Shorter sums are more accurate in plain arithmetic than split. */
bool output_splits(const LaunchPlan *plan, const OutputBlock *output);

static inline const char *split_image(const LaunchPlan *plan) {
  return dtype_is_complex(plan->element) ? "sparse_split_c32" : "sparse_split_f32";
}

/* It is to be released after a failure too. */
Status packing_measure(Packing *packing);
void packing_release(Packing *packing);

/* What packing writes, and the room that it takes. */
double packing_bytes(const Packing *packing);
double packing_workspace(const Packing *packing);

/* Adds the pass that packs these factors, which are measured. */
Status packing_add_pass(LaunchPlan *plan, Packing *packings, int count);

/* The first panel of a step's lines. */
uint32_t packing_locate(const Packing *packing, const OutputBlock *output, uint32_t pair,
                        const TileStep *step);

#endif
