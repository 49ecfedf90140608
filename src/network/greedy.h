/* Greedy orders: each step is the one that frees the most memory, give or take some noise. */
#ifndef RICCI_NETWORK_GREEDY_H
#define RICCI_NETWORK_GREEDY_H

#include "network/tree.h"

typedef struct {
  double score;
  int32_t later, earlier;
} Offer;

typedef struct {
  Tree *tree;
  int32_t *first_holder, *holder_count, *holder; /* for each summed label, the live nodes that have it */
  int32_t *seen_by;                              /* for each node, the last that it was offered to */
  Offer *heap;
  int heap_count;
  uint64_t random;
  double greed, noise;
} Greedy;

/* It is to be released after a failure too. */
Status greedy_init(Greedy *greedy, Tree *tree, uint64_t seed);
void greedy_release(Greedy *greedy);

/* Rebuilds the tree, or gives up and returns false once it costs over the bound. Trial 0 has no noise. */
bool greedy_try(Greedy *greedy, uint32_t trial, double bound);

#endif
