#include "network/greedy.h"

#include <math.h>
#include <stdlib.h>

#include "base/arithmetic.h"

/* A label that thousands of inputs share would otherwise offer millions of pairs. */
enum { MOST_PARTNERS = 24 };

enum { CONSUMED = -2 };

static int summed_uses(const Tree *tree, int label) {
  return network_labels(tree->network)[label].in_output ? 0 : tree->bond[label].uses;
}

Status greedy_init(Greedy *greedy, Tree *tree, uint64_t seed) {
  size_t labels = (size_t)tree->network->label_count, nodes = 2 * (size_t)tree->leaf_count, holders = 0;
  for (size_t i = 0; i < labels; i++) holders += (size_t)summed_uses(tree, (int)i);
  *greedy = (Greedy){.tree = tree, .random = seed};
  greedy->first_holder = malloc((2 * labels + holders + nodes) * sizeof(int32_t));
  greedy->heap = malloc((holders + nodes) * sizeof(Offer));
  if (!greedy->first_holder || !greedy->heap) return fail_to_allocate("an order");
  greedy->holder_count = greedy->first_holder + labels;
  greedy->holder = greedy->holder_count + labels;
  greedy->seen_by = greedy->holder + holders;
  for (int i = 0, first = 0; i < (int)labels; first += summed_uses(tree, i++))
    greedy->first_holder[i] = first;
  return CUTENSOR_STATUS_SUCCESS;
}

void greedy_release(Greedy *greedy) {
  free(greedy->first_holder);
  free(greedy->heap);
}

/* From 0 to 1, by Knuth's linear congruence. */
static double draw(Greedy *greedy) {
  greedy->random = greedy->random * 6364136223846793005U + 1442695040888963407U;
  return (double)(int64_t)(greedy->random >> 11) * 0x1p-53;
}

static bool is_better(Offer x, Offer y) {
  if (x.score != y.score) return x.score < y.score;
  return x.later != y.later ? x.later < y.later : x.earlier < y.earlier;
}

static void push(Greedy *greedy, Offer offer) {
  Offer *heap = greedy->heap;
  int at = greedy->heap_count++;
  for (; at > 0 && is_better(offer, heap[(at - 1) / 2]); at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
  heap[at] = offer;
}

static Offer pop(Greedy *greedy) {
  Offer *heap = greedy->heap, best = heap[0], moved = heap[--greedy->heap_count];
  int at = 0;
  for (int child = 1; child < greedy->heap_count; at = child, child = 2 * at + 1) {
    child += child + 1 < greedy->heap_count && is_better(heap[child + 1], heap[child]);
    if (!is_better(heap[child], moved)) break;
    heap[at] = heap[child];
  }
  heap[at] = moved;
  return best;
}

static void consider(Greedy *greedy, int x, int y, Offer *best) {
  const Tree *tree = greedy->tree;
  double score = tree_product_size(tree, x, y) - greedy->greed * (tree->node[x].size + tree->node[y].size);
  if (greedy->noise > 0) score *= 1 + greedy->noise * draw(greedy);
  Offer offer = {score, x > y ? x : y, x > y ? y : x};
  if (is_better(offer, *best)) *best = offer;
}

static const Offer no_offer = {INFINITY, NONE, NONE};

/* Each holder of each label offers its best pair with a later holder. */
static void offer_all(Greedy *greedy) {
  for (int label = 0; label < greedy->tree->network->label_count; label++) {
    const int32_t *holder = greedy->holder + greedy->first_holder[label];
    for (int i = 0, count = greedy->holder_count[label]; i < count - 1; i++) {
      Offer best = no_offer;
      for (int j = i + 1; j < min_i64(count, i + MOST_PARTNERS); j++)
        consider(greedy, holder[i], holder[j], &best);
      push(greedy, best);
    }
  }
}

/* Puts a product in its factors' place among each label's holders, and offers its best pair. */
static void adopt(Greedy *greedy, int node) {
  const Tree *tree = greedy->tree;
  for (int side = 0; side < 2; side++) {
    int factor = tree->node[node].child[side];
    greedy->seen_by[factor] = CONSUMED;
    for (int i = 0; i < tree->node[factor].leg_count; i++) {
      int label = tree_legs(tree, factor)[i].label, at = 0;
      int32_t *holder = greedy->holder + greedy->first_holder[label], *count = &greedy->holder_count[label];
      if (*count == 0) continue;
      while (holder[at] != factor) at++;
      holder[at] = holder[--*count];
    }
  }
  greedy->seen_by[node] = NONE;
  Offer best = no_offer;
  for (int i = 0; i < tree->node[node].leg_count; i++) {
    int label = tree_legs(tree, node)[i].label;
    int32_t *holder = greedy->holder + greedy->first_holder[label], *count = &greedy->holder_count[label];
    if (*count == 0) continue;
    for (int j = 0; j < min_i64(*count, MOST_PARTNERS); j++) {
      if (greedy->seen_by[holder[j]] != node) consider(greedy, holder[j], node, &best);
      greedy->seen_by[holder[j]] = node;
    }
    holder[(*count)++] = node;
  }
  if (best.later != NONE) push(greedy, best);
}

static void start(Greedy *greedy, uint32_t trial) {
  Tree *tree = greedy->tree;
  tree_clear(tree);
  greedy->heap_count = 0;
  greedy->greed = trial ? exp2(5 * draw(greedy) - 2) : 1;
  greedy->noise = trial ? exp2(7 * draw(greedy) - 6) : 0;
  for (int i = 0; i < tree->network->label_count; i++) greedy->holder_count[i] = 0;
  for (int leaf = 0; leaf < tree->leaf_count; leaf++) {
    greedy->seen_by[leaf] = NONE;
    for (int i = 0; i < tree->node[leaf].leg_count; i++) {
      int label = tree_legs(tree, leaf)[i].label;
      if (summed_uses(tree, label))
        greedy->holder[greedy->first_holder[label] + greedy->holder_count[label]++] = leaf;
    }
  }
}

/* What shares no summed label is multiplied last, the smallest first. */
static void join_the_rest(Greedy *greedy) {
  Tree *tree = greedy->tree;
  for (int i = 0; i < tree->node_count; i++)
    if (greedy->seen_by[i] != CONSUMED) push(greedy, (Offer){tree->node[i].size, i, i});
  while (greedy->heap_count > 1) {
    int x = pop(greedy).later, y = pop(greedy).later, node = tree_join(tree, x, y);
    push(greedy, (Offer){tree->node[node].size, node, node});
  }
}

bool greedy_try(Greedy *greedy, uint32_t trial, double bound) {
  Tree *tree = greedy->tree;
  start(greedy, trial);
  double cost = 0;
  /* A node offers one pair, which is lost when the partner is taken. */
  for (offer_all(greedy); greedy->heap_count > 0; offer_all(greedy)) {
    while (greedy->heap_count > 0) {
      Offer offer = pop(greedy);
      if (greedy->seen_by[offer.later] == CONSUMED || greedy->seen_by[offer.earlier] == CONSUMED) continue;
      int node = tree_join(tree, offer.earlier, offer.later);
      cost += tree->node[node].cost;
      if (cost > bound || tree->out_of_memory) return false;
      adopt(greedy, node);
    }
  }
  join_the_rest(greedy);
  return tree_cost(tree) <= bound;
}
