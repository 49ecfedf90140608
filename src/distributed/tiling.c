#include "distributed/tiling.h"

#include "base/arithmetic.h"
#include "distributed/move.h"

enum { BATCH = 1U << OPERAND_A | 1U << OPERAND_B | 1U << OPERAND_D };

static int find_cut(const Tiling *tiling, int32_t label) {
  int i = 0;
  while (i < tiling->count && tiling->cut[i].label != label) i++;
  return i;
}

static Cut make_cut(const Tiling *tiling, int32_t label, int64_t extent) {
  const JobOperand *anchor = &tiling->job->operand[tiling->anchor];
  int mode = operand_find_mode(anchor, label, 0);
  if (mode >= 0 && anchor->layout.mode[mode].ways == 1) mode = -1;
  Spread spread = mode < 0 ? spread_whole(extent, 1) : anchor->layout.mode[mode];
  return (Cut){label, spread, 0, max_i64(spread_count(&spread, 0), 1), mode};
}

static void add_cuts(Tiling *tiling, OperandIndex index) {
  const JobOperand *operand = &tiling->job->operand[index];
  for (int m = 0; m < operand->layout.rank; m++) {
    int64_t extent = operand->layout.mode[m].extent;
    if (index != OPERAND_D && extent == 1) continue;
    int i = find_cut(tiling, operand->label[m]);
    if (i == tiling->count) tiling->cut[tiling->count++] = make_cut(tiling, operand->label[m], extent);
    tiling->cut[i].operands |= 1U << index;
  }
}

static int cut_coordinate(const Tiling *tiling, int shard, int cut) {
  int mode = tiling->cut[cut].anchor_mode;
  return mode < 0 ? 0 : layout_coordinate(&tiling->job->operand[tiling->anchor].layout, shard, mode);
}

static int64_t cut_length(const Tiling *tiling, int shard, int cut) {
  return spread_count(&tiling->cut[cut].spread, cut_coordinate(tiling, shard, cut));
}

int64_t tiling_steps(const Tiling *tiling, int shard, int begin, int end) {
  int64_t steps = 1;
  for (int i = begin; i < end; i++)
    steps *= max_i64(ceil_div(cut_length(tiling, shard, i), tiling->cut[i].step), 1);
  return steps;
}

void tiling_seek(const Tiling *tiling, Position *position, int begin, int end, int64_t step) {
  for (int i = begin; i < end; i++) {
    int64_t steps = tiling_steps(tiling, position->shard, i, i + 1);
    position->first[i] = step % steps * tiling->cut[i].step;
    step /= steps;
  }
}

bool tiling_advance(const Tiling *tiling, Position *position, int begin, int end) {
  for (int i = begin; i < end; i++) {
    position->first[i] += tiling->cut[i].step;
    if (position->first[i] < cut_length(tiling, position->shard, i)) return true;
    position->first[i] = 0;
  }
  return false;
}

static bool is_inside(const Layout *layout, int mode, int other) {
  int64_t stride = abs_i64(layout->mode[mode].element_stride);
  int64_t other_stride = abs_i64(layout->mode[other].element_stride);
  return stride != other_stride ? stride < other_stride : mode < other;
}

void tiling_window(const Tiling *tiling, const Position *position, OperandIndex operand, Window *window) {
  const Layout *layout = &tiling->job->operand[operand].layout;
  window->rank = layout->rank;
  for (int m = 0; m < layout->rank; m++) {
    WindowMode *mode = &window->mode[m];
    *mode = (WindowMode){{spread_whole(1, 0), layout->mode[m]}, 0, 0, 1, layout_shard_step(layout, m)};
    if (layout->mode[m].extent == 1) continue;
    int i = find_cut(tiling, tiling->job->operand[operand].label[m]);
    mode->spread[NEAR] = tiling->cut[i].spread;
    mode->coordinate = cut_coordinate(tiling, position->shard, i);
    mode->first = position->first[i];
    mode->count = min_i64(tiling->cut[i].step, cut_length(tiling, position->shard, i) - mode->first);
  }
  for (int m = 0; m < layout->rank; m++) {
    Spread *near = &window->mode[m].spread[NEAR];
    near->element_stride = 1;
    for (int inner = 0; inner < layout->rank; inner++)
      if (is_inside(layout, inner, m)) near->element_stride *= window->mode[inner].count;
    near->block_stride = near->block * near->element_stride;
  }
}

Status tiling_find_view(const Tiling *tiling, const Window *window, OperandIndex operand, int place,
                        bool *found, View *view) {
  const Layout *layout = &tiling->job->operand[operand].layout;
  Patch patch;
  TRY(window_find_view(window, found, &patch));
  int shard = layout_nearest_replica(layout, patch.shard, place);
  *found = *found && layout->place[shard] == place;
  if (!*found) return CUTENSOR_STATUS_SUCCESS;
  *view = (View){shard_address(layout, operand, shard, patch.offset[FAR]),
                 {layout->type, .rank = layout->rank},
                 .labels = tiling->job->operand[operand].label};
  for (int m = 0; m < layout->rank; m++)
    view->tensor.axis[m] = (Axis){patch.loop[m].extent, patch.loop[m].stride[FAR]};
  return CUTENSOR_STATUS_SUCCESS;
}

/* Whether some worker must copy the operand. If uncut it need not, then neither need it once cut. */
static Status needs_tiles(const Tiling *tiling, const Places *places, OperandIndex operand, bool *needs) {
  const Layout *output = &tiling->job->operand[OPERAND_D].layout;
  bool found = output->place[0] != host_place(places);
  for (int shard = 0; found && shard < output->grid; shard++) {
    if (layout_shard_is_empty(output, shard)) continue;
    Window window;
    View view;
    tiling_window(tiling, &(Position){.shard = shard}, operand, &window);
    TRY(tiling_find_view(tiling, &window, operand, output->place[shard], &found, &view));
  }
  *needs = !found;
  return CUTENSOR_STATUS_SUCCESS;
}

double tiling_tile_elements(const Tiling *tiling, OperandIndex operand) {
  Window window;
  tiling_window(tiling, &(Position){}, operand, &window);
  double elements = 1;
  for (int m = 0; m < window.rank; m++) elements *= (double)window.mode[m].count;
  return elements;
}

static double group_size(const Tiling *tiling, unsigned operands) {
  double size = 1;
  for (int i = 0; i < tiling->count; i++)
    if (tiling->cut[i].operands == operands) size *= (double)tiling->cut[i].step;
  return size;
}

/* Traffic is least with rows, columns and sum about equal, so the largest group is cut, and in it the
 * outermost mode, to keep runs long. Cutting a batch costs no traffic at all. Returns false if the tile is
 * one element. */
static bool halve(Tiling *tiling, OperandIndex index) {
  const JobOperand *operand = &tiling->job->operand[index];
  Cut *cut[MAX_MODES];
  int outermost = -1, best = -1;
  for (int m = 0; m < operand->layout.rank; m++) {
    if (operand->layout.mode[m].extent == 1) continue;
    cut[m] = &tiling->cut[find_cut(tiling, operand->label[m])];
    if (cut[m]->step == 1) continue;
    if (outermost < 0 || is_inside(&operand->layout, outermost, m)) outermost = m;
    double lead =
        best < 0 ? 1 : group_size(tiling, cut[m]->operands) - group_size(tiling, cut[best]->operands);
    if (lead > 0 || (lead == 0 && is_inside(&operand->layout, best, m))) best = m;
  }
  if (best < 0) return false;
  Cut *chosen = cut[cut[outermost]->operands == BATCH ? outermost : best];
  int64_t half = ceil_div(chosen->step, 2), block = chosen->spread.block;
  chosen->step = half > block ? half / block * block : half;
  tiling->splits_sum |= chosen >= tiling->cut + tiling->output_count;
  return true;
}

static Dtype choose_sum_type(const Job *job) {
  bool has_doubles =
      job->compute == CUTENSOR_COMPUTE_DESC_64F || job->compute == CUTENSOR_COMPUTE_DESC_8XINT8;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    has_doubles |= dtype_has_doubles(job->operand[i].layout.type);
  if (dtype_is_integer(job->scalar_type)) return job->operand[OPERAND_D].layout.type;
  if (!has_doubles) return job->scalar_type;
  return dtype_is_complex(job->scalar_type) ? DTYPE_C64 : DTYPE_F64;
}

/* The operand with the largest tile over the limit, or OPERAND_COUNT. */
static OperandIndex oversized(const Tiling *tiling, const bool tiled[OPERAND_COUNT], double limit) {
  OperandIndex largest = OPERAND_COUNT;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    Dtype type = tiling->job->operand[i].layout.type;
    bool has_sum = i == OPERAND_D && tiling->splits_sum && tiling->sum_type != type;
    double bytes = tiled[i] || has_sum
                       ? tiling_tile_elements(tiling, i) * dtype_bytes(has_sum ? tiling->sum_type : type)
                       : 0;
    if (bytes <= limit) continue;
    limit = bytes;
    largest = i;
  }
  return largest;
}

static double tile_count(const Tiling *tiling) {
  double count = tiling->job->operand[OPERAND_D].layout.grid;
  for (int i = 0; i < tiling->output_count; i++)
    count *= (double)ceil_div(cut_length(tiling, 0, i), tiling->cut[i].step);
  return count;
}

void tiling_start(Tiling *tiling, const Job *job, OperandIndex anchor) {
  *tiling = (Tiling){job, anchor, .output_count = job->operand[OPERAND_D].layout.rank,
                     .sum_type = choose_sum_type(job)};
  add_cuts(tiling, OPERAND_D);
  add_cuts(tiling, OPERAND_A);
  add_cuts(tiling, OPERAND_B);
}

void tiling_fit(Tiling *tiling, const bool tiled[OPERAND_COUNT], int64_t tile_bytes) {
  for (OperandIndex i; (i = oversized(tiling, tiled, (double)tile_bytes)) < OPERAND_COUNT;) halve(tiling, i);
}

Status tiling_init(Tiling *tiling, const Job *job, const Places *places, int64_t tile_bytes) {
  tiling_start(tiling, job, OPERAND_D);
  bool tiled[OPERAND_COUNT];
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) TRY(needs_tiles(tiling, places, i, &tiled[i]));
  tiling_fit(tiling, tiled, tile_bytes);
  bool dealt = job->operand[OPERAND_D].layout.place[0] == host_place(places);
  while (dealt && tile_count(tiling) < places->worker_count) dealt = halve(tiling, OPERAND_D);
  return CUTENSOR_STATUS_SUCCESS;
}
