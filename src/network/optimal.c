#include "network/optimal.h"

#include <math.h>
#include <stdlib.h>

/* What is known of the product of a subset of the factors. */
typedef struct {
  double within; /* the extents of the labels that only these factors have, multiplied */
  double summed; /* the same, for those that their product sums; later its reciprocal */
  double size;
  double cost; /* of making it, and of reading it */
  unsigned left;
} Subset;

/* The top of a subtree. */
typedef struct {
  Tree *tree;
  int factor_count, step_count;
  int factor[MOST_OPTIMAL_FACTORS], step[MOST_OPTIMAL_FACTORS];
  double cost;
  Subset *subset;
  uint16_t *holders; /* for each label, the factors that have it; all 0 between uses */
} Crown;

static void grow(Crown *crown, int top, int factors) {
  const TreeNode *node = crown->tree->node;
  crown->factor[0] = top;
  crown->factor_count = 1;
  crown->step_count = 0;
  crown->cost = 0;
  while (crown->factor_count < factors) {
    int dearest = 0;
    for (int i = 1; i < crown->factor_count; i++)
      if (node[crown->factor[i]].cost > node[crown->factor[dearest]].cost) dearest = i;
    int opened = crown->factor[dearest];
    if (opened < crown->tree->leaf_count) return;
    crown->step[crown->step_count++] = opened;
    crown->cost += node[opened].cost;
    crown->factor[dearest] = node[opened].child[0];
    crown->factor[crown->factor_count++] = node[opened].child[1];
  }
}

static void count_label(Crown *crown, int label, bool is_summed) {
  if (!crown->holders[label]) return;
  Subset *subset = &crown->subset[crown->holders[label]];
  subset->within *= crown->tree->bond[label].extent;
  if (is_summed) subset->summed *= crown->tree->bond[label].extent;
  crown->holders[label] = 0;
}

static void measure_subsets(Crown *crown) {
  const Tree *tree = crown->tree;
  Subset *subset = crown->subset;
  const unsigned subsets = 1U << crown->factor_count;
  for (unsigned s = 0; s < subsets; s++) subset[s].within = subset[s].summed = 1;
  for (int i = 0; i < crown->factor_count; i++)
    for (int j = 0; j < tree->node[crown->factor[i]].leg_count; j++)
      crown->holders[tree_legs(tree, crown->factor[i])[j].label] |= 1U << i;
  for (int j = 0; j < tree->node[crown->step[0]].leg_count; j++)
    count_label(crown, tree_legs(tree, crown->step[0])[j].label, false);
  for (int i = 0; i < crown->factor_count; i++)
    for (int j = 0; j < tree->node[crown->factor[i]].leg_count; j++)
      count_label(crown, tree_legs(tree, crown->factor[i])[j].label, true);
  for (unsigned bit = 1; bit < subsets; bit *= 2)
    for (unsigned s = bit; s < subsets; s = (s + 1) | bit) {
      subset[s].within *= subset[s ^ bit].within;
      subset[s].summed *= subset[s ^ bit].summed;
    }
}

/* Gives the least cost, if it is under the crown's present one. */
static double solve(Crown *crown) {
  Subset *subset = crown->subset;
  const unsigned all = (1U << crown->factor_count) - 1;
  const double element_cost = crown->tree->element_cost;
  if (!(subset[all].within < LARGEST_SIZE)) return INFINITY;
  for (unsigned s = 1; s <= all; s++) {
    Subset *product = &subset[s];
    const double touched = subset[all].within / subset[all ^ s].within;
    product->summed = 1 / product->summed;
    product->size = touched * product->summed;
    const unsigned rest = s & (s - 1);
    double best = rest ? INFINITY : 0;
    /* A subset that is larger than the present cost is of no use. */
    for (unsigned left = product->size < crown->cost ? rest : 0; left; left = (left - 1) & rest) {
      const Subset *x = &subset[left], *y = &subset[s ^ left];
      const double factors = x->cost + y->cost;
      if (factors >= best) continue;
      const double cost =
          factors + step_cost(element_cost, touched * x->summed * y->summed, product->size, 0);
      if (cost < best) {
        best = cost;
        product->left = left;
      }
    }
    product->cost = best + (s == all ? 0 : element_cost * product->size);
  }
  return subset[all].cost;
}

/* The steps' nodes are used again, and the top keeps its own. */
static int rebuild(Crown *crown, unsigned s, int *steps_used) {
  if (!(s & (s - 1))) return crown->factor[__builtin_ctz(s)];
  int node = crown->step[(*steps_used)++];
  int x = rebuild(crown, s ^ crown->subset[s].left, steps_used);
  int y = rebuild(crown, crown->subset[s].left, steps_used);
  tree_set_product(crown->tree, node, x, y);
  return node;
}

static bool improve(Crown *crown, int top, int factors) {
  grow(crown, top, factors);
  if (crown->factor_count < 3) return false;
  measure_subsets(crown);
  if (!(solve(crown) < crown->cost * (1 - 1e-12))) return false;
  rebuild(crown, (1U << crown->factor_count) - 1, &(int){});
  return true;
}

static bool improve_costly_nodes(Crown *crown, int factors) {
  const Tree *tree = crown->tree;
  const double mean = tree_cost(tree) / (tree->leaf_count - 1);
  bool improved = false;
  for (int node = tree->leaf_count; node < tree->node_count && !tree->out_of_memory; node++) {
    const TreeNode *top = &tree->node[node];
    double nearby = top->cost + tree->node[top->child[0]].cost + tree->node[top->child[1]].cost;
    if (nearby >= 2 * mean) improved |= improve(crown, node, factors);
  }
  return improved;
}

Status optimal_improve(Tree *tree, int factors, int passes) {
  if (tree->leaf_count < 3) return CUTENSOR_STATUS_SUCCESS;
  if (factors > tree->leaf_count) factors = tree->leaf_count;
  Crown crown = {.tree = tree,
                 .subset = calloc((size_t)1 << factors, sizeof(Subset)),
                 .holders = calloc((size_t)tree->network->label_count + 1, sizeof(uint16_t))};
  bool has_memory = crown.subset && crown.holders;
  if (has_memory && factors == tree->leaf_count)
    improve(&crown, tree->node_count - 1, factors);
  else if (has_memory)
    while (passes > 0 && improve_costly_nodes(&crown, factors)) passes--;
  free(crown.subset);
  free(crown.holders);
  return has_memory ? CUTENSOR_STATUS_SUCCESS : fail_to_allocate("an order");
}
