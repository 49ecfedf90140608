/* The costliest tiles are dealt first, each to the block of threads with the least work so far. An output's
 * tiles go out together, and so share its factors in the cache. Where the tiles are few, smaller ones may
 * balance better, or else pieces of their sums. */
#include "cuda/sparse/deal.h"

#include "base/arithmetic.h"
#include "cuda/cost.h"

enum {
  BAND_TILES = 12,
  /* With more tiles than this for each block of threads, the largest tiles balance well enough. */
  PLENTY_OF_TILES = 24,
  FEWEST_STAGES = 4 /* of a piece */
};

/* What the pass that adds the pieces takes. */
constexpr double ADDING_CYCLES = 7000;
constexpr double PIECE_BYTES_PER_CYCLE = 2500;

typedef struct {
  double cycles;
  uint32_t index;
} Load;

typedef struct {
  const Route *route;
  uint32_t count, workers;
  Job *job;
  Load *order, *heap;
  double quota; /* the load past which a tile is left to the next block of threads */
  Deal deal;
} Dealer;

/* Adds to the least load, which is the heap's first. */
static void add_load(Load *heap, uint32_t count, double cycles) {
  const Load grown = {heap[0].cycles + cycles, heap[0].index};
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && heap[child + 1].cycles < heap[child].cycles;
    if (heap[child].cycles > grown.cycles) break;
    heap[at] = heap[child];
  }
  heap[at] = grown;
}

static Status deal_tile(Dealer *dealer, const Job *job, Tile tile) {
  const double fixed = storing_cycles(dealer->route, job, tile.rows, tile.columns);
  const double each =
      summing_cycles(dealer->route, job, tile.rows, tile.columns) / (double)max_i64(1, job->stages);
  do {
    const double left = (double)(job->stages - tile.first_stage),
                 room = ceil((dealer->quota - dealer->heap->cycles - fixed) / each);
    const double stages =
        left - fmax(room, FEWEST_STAGES) >= FEWEST_STAGES ? fmax(room, FEWEST_STAGES) : left;
    tile.stages = (int64_t)stages;
    tile.is_piece = tile.stages < job->stages;
    tile.list = 2 * dealer->heap->index + job->is_split;
    if (tile.is_piece) {
      dealer->deal.piece_bytes +=
          (double)piece_elements(tile.rows, tile.columns) * dtype_bytes(dealer->route->plan->element);
      dealer->quota += tile.first_stage > 0 ? fixed / dealer->workers : 0;
    }
    add_load(dealer->heap, dealer->workers, fixed + stages * each);
    TRY(list_append(&dealer->deal.tiles, &tile, 1, sizeof tile));
    tile.first_stage += tile.stages;
  } while (tile.first_stage < job->stages);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status deal_job(Dealer *dealer, uint32_t output) {
  const Job *job = &dealer->job[output];
  const int64_t across = job->column_cut.tiles, band = ceil_div(across, ceil_div(across, BAND_TILES));
  for (int64_t batch = 0; batch < job->batch; batch++)
    for (int64_t first = 0; first < across; first += band)
      for (int64_t i = 0; i < job->row_cut.tiles; i++)
        for (int64_t j = first; j < min_i64(first + band, across); j++) {
          const int64_t row = cut_start(&job->row_cut, i), column = cut_start(&job->column_cut, j);
          TRY(deal_tile(dealer, job,
                        (Tile){output, (uint32_t)row, (uint32_t)column, (uint32_t)batch,
                               .rows = (uint8_t)(cut_start(&job->row_cut, i + 1) - row),
                               .columns = (uint8_t)(cut_start(&job->column_cut, j + 1) - column)}));
        }
  return CUTENSOR_STATUS_SUCCESS;
}

static int costliest_first(const void *first, const void *second) {
  const Load *x = first, *y = second;
  if (x->cycles != y->cycles) return x->cycles > y->cycles ? -1 : 1;
  return (x->index > y->index) - (x->index < y->index);
}

/* Replaces the best deal if this one is better. The two kernels run in turn, so each has its own balance. */
static Status try_deal(Dealer *dealer, double quota, Deal *best) {
  for (uint32_t i = 0; i < dealer->count; i++) dealer->order[i] = (Load){dealer->job[i].tile_cycles, i};
  qsort(dealer->order, dealer->count, sizeof(Load), costliest_first);
  Deal *deal = &dealer->deal;
  deal->tiles.count = 0, deal->cycles = deal->piece_bytes = 0;
  dealer->quota = quota;
  for (int is_split = 0; is_split <= dealer->route->splits; is_split++) {
    for (uint32_t i = 0; i < dealer->workers; i++) dealer->heap[i] = (Load){i * 1e-3, i};
    for (const Load *next = dealer->order; next < dealer->order + dealer->count; next++)
      if (dealer->job[next->index].is_split == is_split) TRY(deal_job(dealer, next->index));
    double most = 0;
    for (uint32_t i = 0; i < dealer->workers; i++) most = fmax(most, dealer->heap[i].cycles);
    deal->cycles += most;
  }
  if (deal->piece_bytes > 0) deal->cycles += ADDING_CYCLES + deal->piece_bytes / PIECE_BYTES_PER_CYCLE;
  deal->workers = (uint32_t)min_i64(dealer->workers, (int64_t)deal->tiles.count);
  if (best->workers > 0 &&
      (deal->cycles > 0.99 * best->cycles ||
       (deal->piece_bytes > 0 && !workspace_has_room(dealer->route->plan, deal->piece_bytes))))
    return CUTENSOR_STATUS_SUCCESS;
  const Deal worse = *best;
  *best = *deal, *deal = worse;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status deal_best(Dealer *dealer, Deal *best) {
  static const double shares[] = {1.5, 1.15, 0.9, 0.6, 0.4};
  dealer->heap = dealer->order + dealer->count;
  double tiles = 0, steps = 0, costliest = 0;
  for (uint32_t i = 0; i < dealer->count; i++) {
    const Job job = dealer->job[i] = make_job(dealer->route, &dealer->route->plan->product->output[i]);
    tiles += tiles_of(&job);
    steps += tiles_of(&job) * job.steps;
    costliest = fmax(costliest, job.tile_cycles);
  }
  TRY(check_tile_count(steps));
  TRY(try_deal(dealer, INFINITY, best));
  if (dealer->route->splits || costliest * PLENTY_OF_TILES < best->cycles) return CUTENSOR_STATUS_SUCCESS;
  double even = 0;
  for (uint32_t i = 0; i < dealer->workers; i++) even += dealer->heap[i].cycles / dealer->workers;
  if (best->cycles < 1.02 * even) return CUTENSOR_STATUS_SUCCESS;
  TRY(try_deal(dealer, even, best));
  for (int i = 0; i < COUNT_OF(shares) && tiles < 2 * PLENTY_OF_TILES * dealer->workers; i++) {
    if (even * shares[i] > costliest) continue;
    for (Job *job = dealer->job; job < dealer->job + dealer->count; job++)
      if (job->tile_cycles > even * shares[i]) cut_job(dealer->route, job, even * shares[i]);
    TRY(try_deal(dealer, INFINITY, best));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status deal_tiles(const Route *route, Deal *deal) {
  const uint32_t count = route->plan->product->output_count,
                 workers = (uint32_t)route->plan->device->gpu.multiprocessors;
  Job *jobs = calloc(count, sizeof *jobs);
  Load *loads = calloc((size_t)count + workers, sizeof *loads);
  Dealer dealer = {.route = route, .count = count, .workers = workers, .job = jobs, .order = loads};
  const Status status = jobs && loads ? deal_best(&dealer, deal) : fail_to_allocate("a plan");
  free(jobs);
  free(loads);
  free(dealer.deal.tiles.items);
  return status;
}
