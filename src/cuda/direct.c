#include "cuda/direct.h"

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/kernels/stream/tile.h"

enum { SHORTLIST = 3, MULTIPROCESSOR_REGISTERS = 1 << 16 };

bool has_short_offsets(const Problem *problem) {
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++) {
    double span = 0;
    for (int i = 0; i < problem->loop_count; i++)
      span += (double)(problem->loop[i].extent - 1) * (double)abs_i64(problem->loop[i].stride[x]);
    if (span * dtype_bytes(problem->operand[x].type) > INT32_MAX) return false;
  }
  return true;
}

void shortlist_begin(Ranking *shortlist, const Ranking *ranking) {
  shortlist->workspace_limit = ranking->workspace_limit;
  shortlist->capacity = SHORTLIST;
  shortlist->count = 0;
}

void shortlist_end(const Ranking *shortlist, Ranking *ranking) {
  for (int i = 0; i < shortlist->count; i++) ranking_offer(ranking, shortlist->candidate[i]);
}

void spread_along(Spread *spread, int64_t extent, int64_t stride, double *threads_left) {
  const double threads = fmin((double)extent, *threads_left), apart = (double)abs_i64(stride);
  *threads_left /= threads;
  if (threads <= 1 || spread->count == MOST_SPREAD_LOOPS) return;
  int at = spread->count++;
  for (; at > 0 && spread->loop[at - 1].stride > apart; at--) spread->loop[at] = spread->loop[at - 1];
  spread->loop[at].threads = threads, spread->loop[at].stride = apart;
}

static double units_touched(const Spread *spread, double elements_a_unit) {
  double runs = 1, run = 1;
  for (int i = 0; i < spread->count; i++)
    if (spread->loop[i].stride <= fmax(run, elements_a_unit))
      run += spread->loop[i].stride * (spread->loop[i].threads - 1);
    else
      runs *= spread->loop[i].threads;
  return runs * fmax(1, run / elements_a_unit);
}

Touched touched_by(const Spread *spread, Dtype type) {
  const double bytes = dtype_bytes(type);
  return (Touched){units_touched(spread, CACHE_LINE_BYTES / bytes),
                   units_touched(spread, SECTOR_BYTES / bytes)};
}

/* The time from one call's end to the next's, where each depends on the one before. */
double direct_microseconds(const Problem *problem, const Device *device, const DirectWork *work) {
  const double blocks = (double)work->blocks / device->gpu.multiprocessors, rounds = (double)work->rounds;
  const double warps = ceil(blocks) * (double)work->warps_a_block;
  /* The set-up is hidden only while the registers have room for several launches. */
  const double crowding =
      blocks * (double)work->warps_a_block * WARP_THREADS * work->registers / MULTIPROCESSOR_REGISTERS;
  const double launch = 1150 + 299 * blocks + 69.9 * fmax(0, blocks - 2) + 342 * crowding;
  const double path = (rounds - 1) * (456 + 1.8 * work->set_up / rounds) + 20.5 * work->loads +
                      5.01 * work->products + 0.538 * work->conversions + 241 * work->has_barrier +
                      210 * work->is_clustered + 75.8 * work->shuffles;
  const double each_warp = 0.82 * work->read.lines + 0.176 * work->read.sectors + 1.75 * work->written.lines +
                           0.809 * work->written.sectors + 1.01 * work->products + 0.179 * work->conversions +
                           0.00956 * work->set_up + 0.599 * work->partials + 0.614;
  return (launch + path + warps * each_warp) / CYCLES_PER_MICROSECOND +
         0.239 * problem_bytes(problem) / device->bytes_per_microsecond;
}
