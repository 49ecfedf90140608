#include "cuda/stream/map_layout.h"

#include "base/arithmetic.h"

/* Tiles and threads are counted in the bytes of all operands. */
enum { TILE_BYTES = 32 << 10, LEAST_TILE_BYTES = 2 << 10, THREAD_BYTES = 128, LEAST_THREADS = 128 };

/* Shared memory starts with the block's tile. */
enum { LOCATED_BYTES = CACHE_LINE_BYTES };
static_assert(sizeof(Tile) <= LOCATED_BYTES, "the tile must fit");

/* The sweeps over one box. */
typedef struct {
  Stores stores;
  Access store;
  Partition writing;
  int inputs, threads, conflicts;
  Staging staging[MAX_INPUTS];
  bool in_vectors[MAX_INPUTS];
} Passes;

bool map_may_use(const Problem *problem, bool copies, Stores stores) {
  int bytes = dtype_bytes(problem->operand[OPERAND_D].type);
  bool has_many_lanes = problem->kind == PROBLEM_MAP && (copies || problem->arithmetic == DTYPE_F32);
  if (stores == STORES_VECTOR) return has_many_lanes && bytes * MAP_MANY_LANES <= MAX_CHUNK_BYTES;
  return (stores == STORES_SPREAD) == (has_many_lanes && bytes < LEAST_CHUNK_BYTES);
}

int map_slot_count(const Problem *problem) {
  bool has_b = problem->operand[OPERAND_B].present, has_c = problem->operand[OPERAND_C].present;
  if (needs_general_image(problem) && problem->arithmetic != DTYPE_F32) return MAX_INPUTS;
  return 1 + has_b + (has_c || problem->kind == PROBLEM_FOLD);
}

int map_slot_of(const Problem *problem, OperandIndex input) {
  return input == OPERAND_C ? map_slot_count(problem) - 1 : (int)input;
}

/* Whether the input's tile starts with the loops that a store runs through. */
static bool leads_like_output(const Box *box, OperandIndex input, Access store) {
  const LoopList *order = &box->order[input];
  for (int i = 0; store.width > 1 && i < order->count && order->loop[i] == box->order[OPERAND_D].loop[i]; i++)
    if (order->loop[i] == store.last_loop) return true;
  return false;
}

/* Returns false if that many threads cannot cover the box with those stores. */
static bool choose_passes(const Box *box, Alignment alignment, int threads, Stores stores, Passes *passes) {
  int width = stores == STORES_VECTOR ? MAP_MANY_LANES : 1,
      spread = stores == STORES_SPREAD ? MAP_MANY_LANES : 1;
  if (width * dtype_bytes(box->problem->operand[OPERAND_D].type) > alignment.bytes[OPERAND_D] ||
      !access_of_width(box, OPERAND_D, width, &passes->store))
    return false;
  Pieces outputs;
  pieces_clear(&outputs);
  pieces_append_loops(&outputs, box, &box->order[OPERAND_D], 0);
  partition_pieces(&outputs, threads * spread, passes->store, &passes->writing);
  if (passes->writing.steps.positions > MAX_STEPS) return false;
  int64_t busy = ceil_div(busy_threads(&passes->writing, passes->store), spread);
  passes->stores = stores;
  passes->inputs = passes->conflicts = 0;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    if (!box->problem->operand[i].present) continue;
    Staging *staging = &passes->staging[passes->inputs];
    Reader reader = {&passes->writing, width, leads_like_output(box, i, passes->store)};
    if (!staging_choose(box, i, alignment.bytes[i], threads, reader, staging)) return false;
    passes->in_vectors[passes->inputs++] = reader.in_vectors && staging->row_loops == 0;
    passes->conflicts = (int)max_i64(passes->conflicts, staging->conflicts);
    busy = max_i64(busy, busy_threads(&staging->partition, staging->access));
  }
  passes->threads = (int)round_up(busy, WARP_THREADS);
  return true;
}

/* Vectors are best, unless gathering them keeps to too few banks. Returns NULL if the threads are too few. */
static const Passes *choose_stores(const Box *box, bool copies, Alignment alignment, int threads,
                                   Passes trials[2]) {
  const Problem *problem = box->problem;
  Passes *vector = &trials[0], *other = &trials[1];
  if (!map_may_use(problem, copies, STORES_VECTOR) ||
      !choose_passes(box, alignment, threads, STORES_VECTOR, vector))
    vector = nullptr;
  if (vector && vector->conflicts <= BEARABLE_CONFLICTS) return vector;
  Stores stores = map_may_use(problem, copies, STORES_SPREAD) ? STORES_SPREAD : STORES_SINGLE;
  if (!choose_passes(box, alignment, threads, stores, other)) return nullptr;
  return vector && vector->conflicts <= other->conflicts ? vector : other;
}

static void fill_input(const Box *box, const Passes *passes, const EdgeFields *edge, int i,
                       MapLayout *layout) {
  const Staging *staging = &passes->staging[i];
  MapInput *input = &layout->arguments.input[map_slot_of(box->problem, staging->input)];
  Pieces terms;
  pieces_of_terms(box, &terms);
  layout->arguments.terms = terms.positions;
  input->present = true;
  input->binary = staging->input == OPERAND_B ? box->problem->inner : box->problem->outer;
  input->in_vectors = passes->in_vectors[i];
  axes_fill(&passes->writing.lanes, &staging->pitches, input->read_axis);
  steps_fill(&passes->writing.steps, &staging->pitches, 0, MAX_STEPS, input->read_step);
  steps_fill(&terms, &staging->pitches, 0, terms.positions, input->term_offset);
  stage_fill(box, staging, edge, &input->stage);
  input->stage.shared_start = layout->grid.shared_bytes;
  layout->grid.shared_bytes += staging->shared_bytes;
  layout->needs.bytes[staging->input] = staging_alignment(box, staging);
}

static bool fill_layout(const Box *box, const Device *device, const Passes *passes, MapLayout *layout) {
  const Problem *problem = box->problem;
  MapArguments *arguments = &layout->arguments;
  const Partition *partitions[] = {&passes->writing, &passes->staging[0].partition,
                                   &passes->staging[1].partition, &passes->staging[2].partition};
  GridOrder order;
  EdgeFields edge;
  layout->grid = (GpuGrid){0, passes->threads, LOCATED_BYTES, true};
  for (int bands = 1; bands >= 0 && layout->grid.blocks == 0; bands--) {
    grid_order_for_neighbours(box, bands * device->gpu.l2_bytes, &order);
    layout->grid.blocks = grid_fill(box, &order, partitions, 1 + passes->inputs, &edge, &arguments->grid);
  }
  if (layout->grid.blocks == 0) return false;

  Strides strides;
  strides_of_operand(box, OPERAND_D, &strides);
  arguments->arithmetic = problem->arithmetic;
  arguments->fold_op = problem->outer;
  arguments->output.type = problem->operand[OPERAND_D].type;
  sweep_fill(&passes->writing, &strides, &edge.unit, &strides, &arguments->output.sweep);
  grid_fill_strides(box, &order, OPERAND_D, OUTPUT_SLOT, &arguments->grid);
  layout->stores = passes->stores;
  layout->needs = (Alignment){{[OPERAND_D] = passes->store.width * dtype_bytes(arguments->output.type)}};
  for (int i = 0; i < passes->inputs; i++) {
    OperandIndex input = passes->staging[i].input;
    fill_input(box, passes, &edge, i, layout);
    grid_fill_strides(box, &order, input, map_slot_of(problem, input), &arguments->grid);
  }

  return (int)layout->grid.shared_bytes <= device->gpu.shared_bytes_per_block;
}

static int usual_threads(const Box *box, bool copies, bool few_tiles) {
  int output_bytes = dtype_bytes(box->problem->operand[OPERAND_D].type),
      per_output = box_bytes(box) / box->elements[OPERAND_D];
  int bytes = !copies && (output_bytes < 4 || per_output < 8) ? 2 * THREAD_BYTES : THREAD_BYTES;
  if (few_tiles) bytes /= 2;
  int threads = 1 << ceil_log2(3 * box_bytes(box) / (4 * bytes));
  return (int)min_i64(max_i64(threads, LEAST_THREADS), MAP_MAX_THREADS);
}

/* A small problem takes small tiles, to reach every multiprocessor. */
Status map_lay_out(const Problem *problem, const Device *device, bool copies, Alignment alignment, Box *box,
                   MapLayout *layout) {
  double share = problem_bytes(problem) / device->gpu.multiprocessors;

  for (int bytes = share > TILE_BYTES ? TILE_BYTES : (int)max_i64((int64_t)share, LEAST_TILE_BYTES);
       bytes > 0; bytes /= 2) {
    box_choose(problem, (BoxLimits){bytes, 2 * bytes, INT32_MAX, INT32_MAX, MAX_STEPS, true}, box);
    for (int threads = usual_threads(box, copies, share < 4 * TILE_BYTES); threads <= MAP_MAX_THREADS;
         threads *= 2) {
      Passes trials[2];
      const Passes *passes = choose_stores(box, copies, alignment, threads, trials);
      if (passes && fill_layout(box, device, passes, layout)) return CUTENSOR_STATUS_SUCCESS;
    }
  }
  return fail_for_size(problem);
}
