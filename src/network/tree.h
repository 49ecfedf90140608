/* An order of contraction as a binary tree, with what each step costs. The searches build and rearrange it.
 */
#ifndef RICCI_NETWORK_TREE_H
#define RICCI_NETWORK_TREE_H

#include "network/network.h"

/* Sizes stop here, so that their sums and differences stay numbers. */
constexpr double LARGEST_SIZE = 1e280;

/* A label of a node, and how many of its uses lie under the node. The output is one use. */
typedef struct {
  int32_t label, uses_inside;
} Leg;

typedef struct {
  double extent;
  int32_t uses;
} Bond;

typedef struct {
  int32_t child[2];
  int32_t first_leg, leg_count; /* sorted by label */
  double size, cost;
} TreeNode;

/* The inputs come first, without their lone labels, and the root is last. */
typedef struct {
  const Network *network;
  double element_cost; /* of reading or writing one, in flops */
  int leaf_count, node_count;
  Bond *bond;
  TreeNode *node;
  Leg *leg;
  int32_t leg_count, leg_capacity;
  bool out_of_memory; /* then nodes lack legs, but the tree is still one */
} Tree;

/* Holds the leaves alone. It is to be released after a failure too. */
Status tree_init(Tree *tree, const Network *network, double element_cost);
void tree_release(Tree *tree);

/* Drops all but the leaves. */
void tree_clear(Tree *tree);
void tree_build(Tree *tree, const Pair *order);

static inline const Leg *tree_legs(const Tree *tree, int node) {
  return tree->leg + tree->node[node].first_leg;
}

/* A step that sums has a multiplication and an addition in each iteration. */
static inline double step_cost(double element_cost, double iterations, double size, double factor_sizes) {
  return (iterations > 1.5 * size ? 2 * iterations : iterations) + element_cost * (size + factor_sizes);
}

double tree_product_size(const Tree *tree, int x, int y);

/* Makes the node the product of two others. */
void tree_set_product(Tree *tree, int node, int x, int y);

/* Adds the product as a new node. */
int tree_join(Tree *tree, int x, int y);

double tree_cost(const Tree *tree);

/* Depth first, which keeps few results alive at once. */
Status tree_to_order(const Tree *tree, Pair *order);

#endif
