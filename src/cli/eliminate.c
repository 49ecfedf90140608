/* One output of a network, in long double: with the output's letters fixed, the others are summed out one
 * group of factors at a time. */
#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"

typedef struct {
  Shape shape;
  const void *input; /* or else: */
  Exact *partial;
} Factor;

typedef struct {
  const Einsum *einsum;
  Factor factor[MOST_INPUTS];
  int count;
} Factors;

/* The factors that have a letter: the letters that they alone have, and the others that are not fixed. */
typedef struct {
  Shape summed, kept;
  double terms;
} Group;

static Group group_of(const Factors *all, int letter) {
  const Einsum *einsum = all->einsum;
  Group group = {.terms = 1};
  for (int i = 0; i < einsum->summed.rank; i++) {
    const int other = einsum->summed.mode[i];
    bool inside = false, outside = false;
    for (const Factor *factor = all->factor; factor < all->factor + all->count; factor++)
      if (shape_count(&factor->shape, other))
        *(shape_count(&factor->shape, letter) ? &inside : &outside) = true;
    if (!inside) continue;
    Shape *shape = outside ? &group.kept : &group.summed;
    shape->mode[shape->rank++] = other;
    group.terms *= (double)einsum->extent[other];
  }
  return group;
}

static Exact times(Exact product, const Einsum *einsum, const Factor *factor, const Point *point) {
  const int64_t offset = point_offset(einsum, &factor->shape, point);
  if (factor->partial)
    return (Exact){product.value * factor->partial[offset].value,
                   product.size * factor->partial[offset].size};
  const Number value = element_load(factor->shape.type, factor->input, offset);
  return (Exact){product.value * value, product.size * creall(value * conjl(value))};
}

static void eliminate(Factors *all, int letter, Point *point) {
  const Einsum *einsum = all->einsum;
  const Group group = group_of(all, letter);
  Factors members = {};
  int others = 0;
  for (int i = 0; i < all->count; i++)
    *(shape_count(&all->factor[i].shape, letter) ? &members.factor[members.count++]
                                                 : &all->factor[others++]) = all->factor[i];
  const int64_t elements = shape_elements(einsum, &group.kept), terms = shape_elements(einsum, &group.summed);
  Exact *partial = allocate_on_host((size_t)elements * sizeof(Exact));
  for (int64_t at = 0; at < elements; at++) {
    point_move(einsum, &group.kept, at, point);
    partial[at] = (Exact){0, 0};
    for (int64_t k = 0; k < terms; k++) {
      point_move(einsum, &group.summed, k, point);
      Exact term = {1, 1};
      for (int i = 0; i < members.count; i++) term = times(term, einsum, &members.factor[i], point);
      partial[at] = (Exact){partial[at].value + term.value, partial[at].size + term.size};
    }
  }
  for (int i = 0; i < members.count; i++) free(members.factor[i].partial);
  all->factor[others] = (Factor){group.kept, nullptr, partial};
  all->count = others + 1;
}

Exact network_output(const Einsum *einsum, void *const input[], Point point, double *work) {
  Factors all = {.einsum = einsum, .count = einsum->input_count};
  for (int i = 0; i < all.count; i++) all.factor[i] = (Factor){einsum->input[i], input[i], nullptr};
  for (;;) {
    int cheapest = 0;
    double fewest_terms = INFINITY;
    for (int i = 0; i < einsum->summed.rank; i++) {
      const Group group = group_of(&all, einsum->summed.mode[i]);
      if (group.summed.rank == 0 || group.terms >= fewest_terms) continue;
      cheapest = einsum->summed.mode[i];
      fewest_terms = group.terms;
    }
    if (!cheapest) break;
    eliminate(&all, cheapest, &point);
    *work += fewest_terms + einsum->summed.rank * einsum->summed.rank * all.count;
  }
  Exact product = {1, 1};
  for (int i = 0; i < all.count; i++) {
    product = times(product, einsum, &all.factor[i], &point);
    free(all.factor[i].partial);
  }
  return (Exact){product.value, sqrtl(product.size)};
}
