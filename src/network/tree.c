#include "network/tree.h"

#include <math.h>
#include <stdlib.h>

#include "base/arithmetic.h"

static double capped(double size) { return size < LARGEST_SIZE ? size : LARGEST_SIZE; }

static bool reserve_legs(Tree *tree, int64_t more) {
  int64_t needed = tree->leg_count + more;
  if (tree->leg && needed <= tree->leg_capacity) return true;
  Leg *grown = 2 * needed < INT32_MAX ? realloc(tree->leg, (size_t)(2 * needed) * sizeof(Leg)) : nullptr;
  tree->out_of_memory |= !grown;
  if (!grown) return false;
  tree->leg = grown;
  tree->leg_capacity = (int32_t)(2 * needed);
  return true;
}

static void add_leaf(Tree *tree, const Term *term) {
  TreeNode node = {{NONE, NONE}, tree->leg_count, 0, 1, 0};
  Leg *leg = tree->leg + node.first_leg;
  for (int i = 0; i < term->rank; i++) {
    int32_t label = term->label[i];
    if (tree->bond[label].uses == 1) continue;
    int place = node.leg_count++;
    for (; place > 0 && leg[place - 1].label > label; place--) leg[place] = leg[place - 1];
    leg[place] = (Leg){label, 1};
    node.size = capped(node.size * tree->bond[label].extent);
  }
  tree->leg_count += node.leg_count;
  tree->node[tree->node_count++] = node;
}

Status tree_init(Tree *tree, const Network *network, double element_cost) {
  *tree = (Tree){.network = network, .element_cost = element_cost, .leaf_count = network->input_count};
  tree->bond = calloc((size_t)network->label_count + 1, sizeof(Bond));
  tree->node = malloc(2 * (size_t)tree->leaf_count * sizeof(TreeNode));
  int64_t modes = 1;
  for (int i = 0; i < tree->leaf_count; i++) modes += network->input[i].rank;
  if (!tree->bond || !tree->node || !reserve_legs(tree, 2 * modes)) return fail_to_allocate("an order");
  for (int i = 0; i < network->label_count; i++) {
    const Label *label = &network_labels(network)[i];
    tree->bond[i] = (Bond){(double)max_i64(label->extent, 1), label->inputs + label->in_output};
  }
  for (int i = 0; i < tree->leaf_count; i++) add_leaf(tree, &network->input[i]);
  return CUTENSOR_STATUS_SUCCESS;
}

void tree_release(Tree *tree) {
  free(tree->bond);
  free(tree->node);
  free(tree->leg);
}

void tree_clear(Tree *tree) {
  const TreeNode *last = &tree->node[tree->leaf_count - 1];
  tree->node_count = tree->leaf_count;
  tree->leg_count = last->first_leg + last->leg_count;
}

void tree_build(Tree *tree, const Pair *order) {
  tree_clear(tree);
  for (int i = 0; i < tree->leaf_count - 1; i++) tree_join(tree, order[i].factor[0], order[i].factor[1]);
}

typedef struct {
  double size, summed;
  int leg_count;
} Merged;

/* Writes the product's legs, unless `kept` is NULL. */
static inline Merged merge_legs(const Tree *tree, int x, int y, Leg *kept) {
  const Leg *a = tree_legs(tree, x), *a_end = a + tree->node[x].leg_count;
  const Leg *b = tree_legs(tree, y), *b_end = b + tree->node[y].leg_count;
  Merged merged = {1, 1, 0};
  while (a < a_end || b < b_end) {
    Leg leg;
    if (b == b_end || (a < a_end && a->label < b->label)) {
      leg = *a++;
    } else if (a == a_end || b->label < a->label) {
      leg = *b++;
    } else {
      leg = (Leg){a->label, a->uses_inside + b->uses_inside};
      a++, b++;
      if (leg.uses_inside == tree->bond[leg.label].uses) {
        merged.summed *= tree->bond[leg.label].extent;
        continue;
      }
    }
    merged.size *= tree->bond[leg.label].extent;
    if (kept) kept[merged.leg_count++] = leg;
  }
  merged.size = capped(merged.size);
  return merged;
}

double tree_product_size(const Tree *tree, int x, int y) { return merge_legs(tree, x, y, nullptr).size; }

void tree_set_product(Tree *tree, int node, int x, int y) {
  bool has_room = reserve_legs(tree, (int64_t)tree->node[x].leg_count + tree->node[y].leg_count);
  Merged merged = has_room ? merge_legs(tree, x, y, tree->leg + tree->leg_count) : (Merged){1, 1, 0};
  double cost = step_cost(tree->element_cost, capped(merged.size * merged.summed), merged.size,
                          tree->node[x].size + tree->node[y].size);
  tree->node[node] = (TreeNode){{x, y}, tree->leg_count, merged.leg_count, merged.size, cost};
  tree->leg_count += merged.leg_count;
}

int tree_join(Tree *tree, int x, int y) {
  tree_set_product(tree, tree->node_count, x, y);
  return tree->node_count++;
}

double tree_cost(const Tree *tree) {
  double cost = 0;
  for (int i = tree->leaf_count; i < tree->node_count; i++) cost += tree->node[i].cost;
  return cost;
}

/* A step, while the steps are being put in order. */
typedef struct {
  double peak; /* the most elements of intermediates that are alive while it is made */
  int32_t steps, number;
  int first_side;
} Visit;

static double held(const Tree *tree, int node) { return node < tree->leaf_count ? 0 : tree->node[node].size; }

/* The factor that is made first waits while the other is made (Liu's rule). */
static Visit visit_step(const Tree *tree, const Visit *visit, int node) {
  const int32_t x = tree->node[node].child[0], y = tree->node[node].child[1];
  const double x_first = fmax(visit[x].peak, held(tree, x) + visit[y].peak);
  const double y_first = fmax(visit[y].peak, held(tree, y) + visit[x].peak);
  return (Visit){fmax(fmin(x_first, y_first), held(tree, x) + held(tree, y) + held(tree, node)),
                 visit[x].steps + visit[y].steps + 1, NONE, y_first < x_first};
}

static void list_steps(const Tree *tree, int32_t *queue, Visit *visit, Pair *order) {
  const int leaves = tree->leaf_count, root = tree->node_count - 1;
  int count = 0;
  queue[count++] = root;
  for (int i = 0; i < count; i++)
    for (int side = 0; side < 2; side++)
      if (tree->node[queue[i]].child[side] >= leaves) queue[count++] = tree->node[queue[i]].child[side];
  for (int i = count - 1; i >= 0; i--) visit[queue[i]] = visit_step(tree, visit, queue[i]);
  visit[root].number = root;
  for (int i = 0; i < count; i++) {
    const Visit *step = &visit[queue[i]];
    const int32_t *child = tree->node[queue[i]].child, first = child[step->first_side],
                  second = child[!step->first_side];
    const int32_t y = visit[second].number = second < leaves ? second : step->number - 1;
    const int32_t x = visit[first].number = first < leaves ? first : step->number - 1 - visit[second].steps;
    order[step->number - leaves] = x < y ? (Pair){{x, y}} : (Pair){{y, x}};
  }
}

Status tree_to_order(const Tree *tree, Pair *order) {
  int32_t *queue = malloc((size_t)tree->leaf_count * sizeof *queue);
  Visit *visit = calloc((size_t)tree->node_count, sizeof *visit);
  const bool has_memory = queue && visit && !tree->out_of_memory;
  if (has_memory && tree->leaf_count > 1) list_steps(tree, queue, visit, order);
  free(queue);
  free(visit);
  return has_memory ? CUTENSOR_STATUS_SUCCESS : fail_to_allocate("an order");
}
