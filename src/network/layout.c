#include "network/layout.h"

#include <math.h>

#include "base/arithmetic.h"
#include "network/placement.h"

/* Smaller results stay in a cache, where their layout matters too little to pay for the search. */
constexpr double LEAST_BYTES_TO_SEARCH = 1 << 17;
constexpr double LEAST_BYTES_TO_TRY_ALL = 1 << 23;

/* A layout replaces another only if it is predicted to be this much faster. */
constexpr double CLEAR_GAIN = 0.995;

/* Factors that both run along one summed mode are the kernels' surest case, so such a layout wins a near tie.
 */
constexpr double SHARED_RUN_WEIGHT = 0.98;

enum { MOST_MODES_TO_TRY_ALL = 4, SWEEPS = 2 };

/* An order for the labels of `whole`, which is put together from the orders of other terms. */
typedef struct {
  const Term *whole;
  Term term;
} Draft;

static const Term no_term = {};

static Draft start_draft(const Term *whole) { return (Draft){whole, {whole->type, whole->unary, 0, {}, {}}}; }

/* Appends the missing labels that the source has and `unless` lacks, among the source's `count` fastest. */
static void follow_first(Draft *draft, const Term *source, const Term *unless, int count) {
  int place[MAX_MODES] = {};
  for (int i = 0; i < source->rank; i++) {
    int at = i;
    for (; at > 0 && abs_i64(source->stride[place[at - 1]]) > abs_i64(source->stride[i]); at--)
      place[at] = place[at - 1];
    place[at] = i;
  }
  for (int i = 0; i < min_i64(count, source->rank); i++) {
    int label = source->label[place[i]];
    if (term_find(draft->whole, label) != NONE && term_find(unless, label) == NONE &&
        term_find(&draft->term, label) == NONE)
      draft->term.label[draft->term.rank++] = label;
  }
}

static void follow(Draft *draft, const Term *source, const Term *unless) {
  follow_first(draft, source, unless, MAX_MODES);
}

/* How many of the factor's modes are faster than any that the result lacks. */
static int modes_before_sum(const Term *factor, const Term *result) {
  int64_t least_stride = INT64_MAX;
  for (int i = 0; i < factor->rank; i++)
    if (term_find(result, factor->label[i]) == NONE)
      least_stride = min_i64(least_stride, abs_i64(factor->stride[i]));
  int count = 0;
  for (int i = 0; i < factor->rank; i++) count += abs_i64(factor->stride[i]) < least_stride;
  return count;
}

/* The terms around an intermediate result. */
typedef struct {
  const Term *large, *small;  /* its factors */
  const Term *partner, *next; /* the other factor of the step that reads it, and that step's result */
} Neighbours;

static Neighbours neighbours_of(const Schedule *schedule, int node) {
  const Node *nodes = schedule->node, *consumer = &nodes[nodes[node].consumer];
  const int *factor = nodes[node].factor, partner = consumer->factor[consumer->factor[0] == node];
  const bool swap =
      factor[1] != NONE && schedule_elements(schedule, factor[1]) > schedule_elements(schedule, factor[0]);
  return (Neighbours){&nodes[factor[swap]].term,
                      factor[!swap] == NONE ? &no_term : &nodes[factor[!swap]].term,
                      partner == NONE ? &no_term : &nodes[partner].term, &consumer->term};
}

typedef enum {
  STYLE_IN_PLACE,    /* as the larger factor, with the new modes where the summed ones were */
  STYLE_LARGE_FIRST, /* the two ways to write a matrix product */
  STYLE_SMALL_FIRST,
  STYLE_SUMMED_FIRST, /* the two ways for the next step to read a matrix */
  STYLE_KEPT_FIRST,
  STYLE_SUMMED_INSIDE, /* as the next result, with the summed modes where its new ones are */
  STYLE_COUNT
} Style;

static Term styled(const Term *whole, Neighbours around, Style style) {
  Draft draft = start_draft(whole);
  const Term *large = around.large, *small = around.small, *partner = around.partner, *next = around.next;
  if (style == STYLE_IN_PLACE) follow_first(&draft, large, &no_term, modes_before_sum(large, whole));
  if (style == STYLE_LARGE_FIRST) follow(&draft, large, small);
  if (style <= STYLE_SMALL_FIRST) {
    follow(&draft, small, large);
    if (style == STYLE_SMALL_FIRST) follow(&draft, large, small);
  } else {
    if (style == STYLE_KEPT_FIRST) follow(&draft, next, partner);
    if (style == STYLE_SUMMED_INSIDE) follow_first(&draft, next, &no_term, modes_before_sum(next, whole));
    follow(&draft, partner, next);
    follow(&draft, next, partner);
  }
  follow(&draft, large, &no_term);
  follow(&draft, whole, &no_term);
  return draft.term;
}

/* The permutation of that number, in the factorial number system. */
static Term permuted(Term term, int number) {
  for (int i = 0; i < term.rank; number /= term.rank - i, i++) {
    int32_t *chosen = &term.label[i + number % (term.rank - i)], label = *chosen;
    *chosen = term.label[i];
    term.label[i] = label;
  }
  return term;
}

typedef struct {
  StepPlanner *planner;
  Schedule *schedule;
  bool may_pad, changed;
  int node;
  double microseconds; /* with the node's present layout */
} Search;

static bool shares_summed_run(const Schedule *schedule, int node) {
  const Neighbours around = neighbours_of(schedule, node);
  const int label = schedule->node[node].term.label[0], place = term_find(around.partner, label);
  return place != NONE && around.partner->stride[place] == 1 && term_find(around.next, label) == NONE;
}

static Status time_both_steps(const Search *search, double *microseconds) {
  const Schedule *schedule = search->schedule;
  *microseconds = 0;
  TRY(steps_add_time(search->planner, schedule, schedule->node[search->node].consumer, microseconds));
  if (shares_summed_run(schedule, search->node)) *microseconds *= SHARED_RUN_WEIGHT;
  return steps_add_time(search->planner, schedule, search->node, microseconds);
}

static Status try_layout(Search *search, const Term *term, bool padded) {
  Node *node = &search->schedule->node[search->node];
  const Node old = *node;
  node->term = *term;
  node->padded = padded;
  schedule_pack(search->schedule, search->node);
  double microseconds = 0;
  TRY(time_both_steps(search, &microseconds));
  if (microseconds < CLEAR_GAIN * search->microseconds) {
    search->microseconds = microseconds;
    search->changed = true;
  } else {
    *node = old;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status try_order(Search *search, Term term) {
  const int64_t run = search->schedule->chunk[term.label[0]];
  TRY(try_layout(search, &term, false));
  bool is_misaligned = run >= 16 && run * dtype_bytes(term.type) % 32 != 0;
  return search->may_pad && is_misaligned ? try_layout(search, &term, true) : CUTENSOR_STATUS_SUCCESS;
}

static Status improve_node(Search *search) {
  const Schedule *schedule = search->schedule;
  const Node *node = &schedule->node[search->node];
  const Term whole = node->term;
  const double bytes = schedule_elements(schedule, search->node) * dtype_bytes(whole.type);
  if (whole.rank < 2 || search->node == schedule->fused || bytes < LEAST_BYTES_TO_SEARCH)
    return CUTENSOR_STATUS_SUCCESS;
  TRY(time_both_steps(search, &search->microseconds));
  for (Style style = 0; style < STYLE_COUNT; style++)
    TRY(try_order(search, styled(&whole, neighbours_of(schedule, search->node), style)));
  if (whole.rank > MOST_MODES_TO_TRY_ALL || bytes < LEAST_BYTES_TO_TRY_ALL) return CUTENSOR_STATUS_SUCCESS;
  int permutations = 1;
  for (int i = 2; i <= whole.rank; i++) permutations *= i;
  for (int i = 0; i < permutations; i++) TRY(try_order(search, permuted(whole, i)));
  return CUTENSOR_STATUS_SUCCESS;
}

static Status choose(StepPlanner *planner, Schedule *schedule, bool may_pad) {
  const int first = schedule_first_step(schedule), last = schedule_last_step(schedule);
  for (int i = first; i < last; i++) {
    Node *node = &schedule->node[i];
    node->term = styled(&node->term, neighbours_of(schedule, i), STYLE_IN_PLACE);
    node->padded = false;
    schedule_pack(schedule, i);
  }
  TRY(placement_assign(schedule));
  /* Few last steps can be fused, and a search would seldom change that. */
  double fused_microseconds = 0;
  if (schedule->fused != NONE) TRY(steps_add_time(planner, schedule, last, &fused_microseconds));
  if (isinf(fused_microseconds)) return CUTENSOR_STATUS_SUCCESS;
  /* From the output inwards, as its layout is given; then outwards again. */
  Search search = {.planner = planner, .schedule = schedule, .may_pad = may_pad, .changed = true};
  for (int sweep = 0; sweep < min_i64(SWEEPS, last - first) && search.changed; sweep++) {
    search.changed = false;
    for (int i = 0; i < last - first; i++) {
      search.node = sweep % 2 ? first + i : last - 1 - i;
      TRY(improve_node(&search));
    }
  }
  return placement_assign(schedule);
}

Status layout_choose(StepPlanner *planner, Schedule *schedule) {
  TRY(choose(planner, schedule, true));
  return schedule->bytes <= steps_room(planner) ? CUTENSOR_STATUS_SUCCESS : choose(planner, schedule, false);
}
