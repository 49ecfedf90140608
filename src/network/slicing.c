#include "network/slicing.h"

#include <math.h>

#include "base/arithmetic.h"
#include "network/placement.h"
#include "plan/plan.h"

constexpr double MOST_SLICES = 0x1p40;

/* A chunk of a caller's tensor that is cut into short runs wastes most of each cache line. */
static double elements_moved(const Schedule *schedule, int node) {
  const double wasted_bytes_a_run = 128;
  const Term *term = &schedule->node[node].term;
  double shortest_run = INFINITY;
  for (int i = 0; i < term->rank && !schedule_is_intermediate(schedule, node); i++) {
    const int64_t chunk = schedule->chunk[term->label[i]];
    if (term->stride[i] != 0 && chunk < network_labels(schedule->network)[term->label[i]].extent)
      shortest_run = fmin(shortest_run, (double)chunk * (double)abs_i64(term->stride[i]));
  }
  return schedule_elements(schedule, node) *
         (1 + wasted_bytes_a_run / dtype_bytes(term->type) / shortest_run);
}

double schedule_rough_microseconds(const Schedule *schedule, Roofline roofline) {
  const double slices = schedule_slices(schedule);
  double total = 0;
  for (int step = schedule_first_step(schedule); step <= schedule->summing; step++) {
    const Node *node = &schedule->node[step];
    const bool rereads = step == schedule->summing && schedule_sums_slices(schedule);
    double elements = elements_moved(schedule, step) * (1 + rereads);
    for (int side = 0; side < 2; side++)
      if (node->factor[side] != NONE) elements += elements_moved(schedule, node->factor[side]);
    total += (node->per_slice ? slices : 1) *
             (roofline.microseconds_a_step + elements / roofline.elements_per_microsecond +
              2 * schedule_iterations(schedule, step) / roofline.flops_per_microsecond);
  }
  return total;
}

static double bytes_of(const Schedule *schedule, int node) {
  return schedule_elements(schedule, node) * dtype_bytes(schedule->node[node].term.type);
}

/* The largest results count for the most. */
static double bulk(const Schedule *schedule) {
  double squares = 0;
  for (int node = schedule_first_step(schedule); node < schedule_last_step(schedule); node++)
    squares += bytes_of(schedule, node) * bytes_of(schedule, node);
  return squares;
}

/* About half the present chunk, in a size that suits the kernels' tiles. */
static int64_t next_chunk(const Schedule *schedule, int label) {
  const int64_t half = ceil_div(schedule->chunk[label], 2);
  const int64_t extent = network_labels(schedule->network)[label].extent;
  int64_t chunk = round_up(half, half >= 256 ? 64 : half >= 48 ? 16 : half >= 12 ? 4 : 1);
  int other_ragged_cuts = 0;
  for (int i = 0; i < schedule->cut_count; i++)
    other_ragged_cuts += schedule->cut[i] != label && schedule_is_ragged(schedule, schedule->cut[i]);
  if (other_ragged_cuts < MOST_RAGGED_CUTS) return chunk;
  chunk = min_i64(half, 1 << 20);
  while (extent % chunk != 0) chunk--;
  return chunk;
}

/* The label of the largest result whose cut frees the most for the time that it adds, or NONE. */
static int best_label_to_cut(Schedule *schedule, Roofline roofline) {
  int largest = schedule_first_step(schedule), best = NONE;
  for (int node = largest; node < schedule_last_step(schedule); node++)
    if (bytes_of(schedule, node) > bytes_of(schedule, largest)) largest = node;
  if (!schedule_is_intermediate(schedule, largest) || bytes_of(schedule, largest) <= WORKSPACE_ALIGNMENT)
    return NONE;
  const double old_time = schedule_rough_microseconds(schedule, roofline), old_bulk = bulk(schedule);
  const Term *term = &schedule->node[largest].term;
  double best_merit = 0;
  for (int i = 0; i < term->rank; i++) {
    const int label = term->label[i];
    const int64_t old_chunk = schedule->chunk[label];
    if (old_chunk == 1) continue;
    schedule_cut(schedule, label, next_chunk(schedule, label));
    const double slowdown = log(schedule_rough_microseconds(schedule, roofline) / old_time);
    const double merit = log(old_bulk / bulk(schedule)) / (fmax(slowdown, 0) + 1e-3);
    if (merit > best_merit && schedule_slices(schedule) <= MOST_SLICES) {
      best_merit = merit;
      best = label;
    }
    schedule_cut(schedule, label, old_chunk);
  }
  return best;
}

Status slicing_fit(Schedule *schedule, Roofline roofline, uint64_t target_bytes) {
  TRY(placement_assign(schedule));
  while (schedule->bytes > target_bytes) {
    int label = best_label_to_cut(schedule, roofline);
    if (label == NONE) break;
    schedule_cut(schedule, label, next_chunk(schedule, label));
    schedule_widen_sum(schedule);
    TRY(placement_assign(schedule));
  }
  return CUTENSOR_STATUS_SUCCESS;
}
