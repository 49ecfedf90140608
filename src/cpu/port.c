#include "cpu/port.h"

#include <string.h>

#include "cpu/complex_unary.h"
#include "cpu/stream.h"

enum {
  MAX_SHAPES = 8,
  MAX_PREFETCHED_LINES = 8192,
  COLLIDING_PITCH_BYTES = 256,
  PARCEL_BYTES = 8 << 10,
  UNPLANNED_BYTES = 1024, /* copied sooner than a move is planned */
  CONVERTED_AT_ONCE = 512,
  CONVERSION_CYCLES = 64
};

/* Tiles differ only in where they start and in which loops are short, so their tables are made once. */
typedef struct {
  uint64_t short_loops;
  bool has_layout, has_move, streams, repeats;
  bool dense;    /* the tile lies in the tensor as it would in a buffer */
  bool borrowed; /* the offsets are the tensor's */
  int64_t count[AXIS_COUNT], pitch, plane_pitch, elements;
  int64_t *offset[AXIS_COUNT];
  int64_t *lines, line_count;
  union {
    Move move;
    Stream stream;
  };
  Move repeat; /* from what the move brought, along the loops that the operand lacks */
  int64_t tables[];
} Shape;

/* Which tile a buffer holds. */
typedef struct {
  bool valid, has_tiny_pairs;
  int64_t offset;
  uint64_t short_loops;
} Content;

static int64_t axis_size(const Port *port, const Box *box, Axis axis) {
  return port->role[axis] == ROLE_COUNT ? 1 : box->size[port->role[axis]];
}

static int64_t table_size(const Port *port, const Box *box, Axis axis) {
  return axis == AXIS_LANES && !port->lists_lanes ? 1 : axis_size(port, box, axis);
}

static int64_t pitch_for(const Port *port, const Tiling *tiling, int64_t count) {
  int element = dtype_bytes(port->type);
  int64_t bytes = count * element;
  if (port->padded) bytes = (bytes + tiling->kernels->vector_bytes - 1) & -tiling->kernels->vector_bytes;
  if (port->skewed && bytes > COLLIDING_PITCH_BYTES) {
    /* A kernel's strip then touches the fewest lines. */
    if (port->padded) bytes = round_up(bytes, LINE_BYTES);
    if (bytes % COLLIDING_PITCH_BYTES == 0) bytes += LINE_BYTES;
  }
  return bytes >> __builtin_ctz(element);
}

/* A kernel may read whole squares. */
static int64_t padded_lines(const Port *port, const Tiling *tiling, int64_t lines) {
  return port->paired ? round_up(lines, tiling->pairs->square) : lines;
}

static int64_t line_capacity(const Port *port) {
  return min_i64((int64_t)port->buffer_bytes / (int64_t)sizeof(int64_t), MAX_PREFETCHED_LINES);
}

static size_t contents_bytes(const Port *port) {
  return round_up(port->buffers * (int64_t)sizeof(Content), LINE_BYTES);
}

/* Scratch holds the contents, the shapes, the buffers, and one more buffer for elements of another type. */
void port_plan(Port *port, const Tiling *tiling, OperandIndex index, Operand operand) {
  const Box *box = &tiling->box;
  port->index = index;
  port->operand = operand;
  port->type = port->keeps_type ? operand.type : tiling->arithmetic;
  if (!operand.present) return;
  for (int i = 0; i < box->count; i++)
    for (int axis = 0; axis < AXIS_COUNT; axis++)
      if (box->loop[i].role == port->role[axis] &&
          box->loop[i].tile * box->loop[i].tiles > box->loop[i].extent)
        port->uneven_loops |= UINT64_C(1) << i;
  port->shapes = (int)min_i64(INT64_C(1) << __builtin_popcountll(port->uneven_loops), MAX_SHAPES);

  int64_t bytes = dtype_bytes(port->type) * pitch_for(port, tiling, axis_size(port, box, AXIS_LANES));
  if (port->skewed) bytes += LINE_BYTES; /* a shorter tile may be the one that is skewed */
  /* Only an integer operand can be wider than the arithmetic. */
  if (dtype_bytes(operand.type) > dtype_bytes(port->type)) bytes *= 2;
  bytes *= padded_lines(port, tiling, axis_size(port, box, AXIS_LINES)) * axis_size(port, box, AXIS_PLANES);
  port->buffer_bytes = round_up(bytes, LINE_BYTES);
  int64_t entries = line_capacity(port);
  for (int axis = 0; axis < AXIS_COUNT; axis++) entries += table_size(port, box, axis);
  port->shape_bytes = round_up((int64_t)(sizeof(Shape) + entries * sizeof(int64_t)), LINE_BYTES);
  port->scratch_bytes = contents_bytes(port) + port->shapes * port->shape_bytes +
                        (port->buffers + (operand.type != port->type)) * port->buffer_bytes;
}

static Content *content_of(const Channel *channel, int buffer) {
  return (Content *)channel->scratch + buffer;
}

static Shape *shape_at(const Channel *channel, int slot) {
  return (Shape *)(channel->scratch + contents_bytes(channel->port) + slot * channel->port->shape_bytes);
}

char *channel_buffer(const Channel *channel, int buffer) {
  return (char *)shape_at(channel, channel->port->shapes) + buffer * channel->port->buffer_bytes;
}

static char *staging_buffer(const Channel *channel) {
  return channel_buffer(channel, channel->port->buffers);
}

void channel_open(Channel *channel, const Tiling *tiling, const Port *port, const void *tensor, Scalar scalar,
                  char *scratch, Lookahead *ahead) {
  bool converts = port->operand.type != port->type || port->operand.unary != CUTENSOR_OP_IDENTITY ||
                  (port->scaled && !scalar_is_one(scalar));
  if (port->index == OPERAND_D) converts = port->operand.type != port->type;
  *channel = (Channel){tiling, port, (char *)tensor, scalar, scratch, ahead, converts, false};
  if (!port->operand.present) return;
  for (int buffer = 0; buffer < port->buffers; buffer++) content_of(channel, buffer)->valid = false;
  for (int slot = 0; slot < port->shapes; slot++) shape_at(channel, slot)->has_layout = false;
}

/* The loops of a tile, going to the operand from another one, or from a buffer if that is OPERAND_COUNT. */
static MoveNest nest_of(const Channel *channel, const Shape *shape, OperandIndex to, OperandIndex from) {
  const Box *box = &channel->tiling->box;
  int element = dtype_bytes(channel->port->operand.type);
  int64_t packed[AXIS_COUNT] = {1, shape->pitch, shape->plane_pitch};
  MoveNest nest;
  nest.count = 0;
  for (int axis = 0; axis < AXIS_COUNT; axis++) {
    for (int i = 0; i < box->count; i++) {
      const BoxLoop *loop = &box->loop[i];
      if (loop->role != channel->port->role[axis] || loop->tile == 1) continue;
      int64_t extent = box_tile_extent(box, i, shape->short_loops);
      move_nest_add(&nest,
                    (MoveLoop){extent, element * (to == OPERAND_COUNT ? packed[axis] : loop->stride[to]),
                               element * (from == OPERAND_COUNT ? packed[axis] : loop->stride[from])});
      packed[axis] *= extent;
    }
  }
  return nest;
}

/* Counts one axis. Returns whether it is laid out in the tensor with that stride between its elements. */
static bool measure_axis(const Channel *channel, Shape *shape, Axis axis, int64_t stride) {
  const Box *box = &channel->tiling->box;
  bool matches = true;
  shape->count[axis] = 1;
  for (int i = 0; i < box->count; i++) {
    if (box->loop[i].role != channel->port->role[axis]) continue;
    int64_t extent = box_tile_extent(box, i, shape->short_loops);
    matches &= extent == 1 || box->loop[i].stride[channel->port->index] == stride * shape->count[axis];
    shape->count[axis] *= extent;
  }
  return matches;
}

static void list_axis(const Channel *channel, Shape *shape, Axis axis, int64_t packed_stride) {
  const Box *box = &channel->tiling->box;
  int element = dtype_bytes(channel->port->type);
  int64_t *offsets = shape->offset[axis], count = 1;
  offsets[0] = 0;
  if (axis == AXIS_LANES && !channel->port->lists_lanes) return;
  if (!shape->borrowed) {
    repeat_offsets(offsets, 1, shape->count[axis], packed_stride * element);
    return;
  }
  for (int i = 0; i < box->count; i++)
    if (box->loop[i].role == channel->port->role[axis])
      count = repeat_offsets(offsets, count, box_tile_extent(box, i, shape->short_loops),
                             box->loop[i].stride[channel->port->index] * element);
}

static void lay_out(const Channel *channel, Shape *shape) {
  const Port *port = channel->port;
  const Tiling *tiling = channel->tiling;
  bool contiguous = measure_axis(channel, shape, AXIS_LANES, 1);
  int64_t lanes = shape->count[AXIS_LANES];
  shape->pitch = pitch_for(port, tiling, lanes);
  shape->dense =
      measure_axis(channel, shape, AXIS_LINES, shape->pitch) && contiguous && shape->pitch == lanes;
  shape->plane_pitch = shape->pitch * padded_lines(port, tiling, shape->count[AXIS_LINES]);
  shape->dense &= measure_axis(channel, shape, AXIS_PLANES, shape->plane_pitch);
  shape->elements = shape->plane_pitch * shape->count[AXIS_PLANES];

  bool whole = !port->padded || (lanes * dtype_bytes(port->type) & (tiling->kernels->vector_bytes - 1)) == 0;
  shape->borrowed =
      channel->tensor && !channel->converts &&
      (port->borrowing == BORROW_ALWAYS || (port->borrowing == BORROW_LINES && contiguous && whole));
  int64_t *table = shape->tables, strides[AXIS_COUNT] = {1, shape->pitch, shape->plane_pitch};
  for (int axis = 0; axis < AXIS_COUNT; axis++) {
    shape->offset[axis] = table;
    table += table_size(port, &tiling->box, axis);
    list_axis(channel, shape, axis, strides[axis]);
  }
  shape->lines = table;
  shape->line_count = 0;
  shape->has_layout = true;
  shape->has_move = false;
}

static Shape *shape_of(const Channel *channel, const Tile *tile) {
  uint64_t uneven = channel->port->uneven_loops, short_loops = tile->short_loops & uneven;
  int slot = 0;
  for (int bit = 1; bit < channel->port->shapes; bit *= 2, uneven &= uneven - 1)
    if (short_loops & uneven & -uneven) slot |= bit;
  Shape *shape = shape_at(channel, slot);
  if (!shape->has_layout || shape->short_loops != short_loops) {
    shape->short_loops = short_loops;
    lay_out(channel, shape);
  }
  return shape;
}

char *channel_tile_start(const Channel *channel, const Tile *tile) {
  return channel->tensor + tile->offset[channel->port->index] * dtype_bytes(channel->port->operand.type);
}

/* A channel moves in one direction for a whole execution, so a shape needs one plan. */
static void plan_move(const Channel *channel, Shape *shape, OperandIndex to, OperandIndex from) {
  if (shape->has_move) return;
  MoveNest nest = nest_of(channel, shape, to, from);
  int element = dtype_bytes(channel->port->operand.type);
  MoveNest repeated;
  shape->repeats = to == OPERAND_COUNT && move_nest_take_repeats(&nest, element, &repeated);
  if (shape->repeats) move_plan(&shape->repeat, channel->tiling->isa, &repeated, element);
  ParcelSize size = {min_i64(LINE_BYTES, 2 * (int64_t)MAX_SIDE * element), PARCEL_BYTES};
  shape->streams = channel->streams &&
                   stream_plan(&shape->stream, channel->tiling->isa, nest.loop, nest.count, element, size);
  if (!shape->streams) move_plan(&shape->move, channel->tiling->isa, &nest, element);
  shape->has_move = true;
}

static void run_move(const Channel *channel, const Shape *shape, char *to, const char *from) {
  if (shape->streams)
    stream_run(&shape->stream, to, from, channel->ahead);
  else
    move_run(&shape->move, to, from, channel->ahead);
  if (shape->repeats) move_run(&shape->repeat, to, to, channel->ahead);
}

static int64_t lanes_in(Dtype type, int64_t elements) {
  return dtype_is_complex(type) ? 2 * elements : elements;
}

static View view_of(const Channel *channel, const Shape *shape, const char *data) {
  Dtype type = channel->port->type;
  return (View){.data = data,
                .count = shape->count,
                .offset = shape->offset,
                .pitch = shape->pitch * dtype_bytes(type),
                .lanes = lanes_in(type, shape->elements)};
}

View channel_layout(const Channel *channel, const Tile *tile) {
  return view_of(channel, shape_of(channel, tile), nullptr);
}

/* Each step that applies reads what the last one left, and writes the buffer. */
static void convert(const Channel *channel, char *buffer, const char *from, int64_t elements) {
  const ArithmeticKernels *kernels = channel->tiling->kernels;
  Dtype arithmetic = channel->port->type;
  Operand operand = channel->port->operand;
  int64_t lanes = lanes_in(operand.type, elements);
  if (lane_type(operand.type) != lane_type(arithmetic)) {
    kernels->widen(buffer, from, lane_type(operand.type), lanes);
    from = buffer;
  }
  if (operand.unary != CUTENSOR_OP_IDENTITY) {
    bool by_lanes = operand.unary == CUTENSOR_OP_NEG || operand.unary == CUTENSOR_OP_CONJ;
    if (dtype_is_complex(operand.type) && !by_lanes)
      complex_unary(operand.unary, arithmetic, buffer, from, elements);
    else
      kernels->unary(operand.unary, buffer, from, lanes);
    from = buffer;
  }
  if (dtype_is_complex(arithmetic) && !dtype_is_complex(operand.type)) {
    kernels->complexify(buffer, from, lanes);
    from = buffer;
  }
  if (channel->port->scaled && !scalar_is_one(channel->scalar))
    kernels->scale(buffer, from, channel->scalar, lanes_in(arithmetic, elements), channel->ahead);
}

/* Returns whether the tile has tiny pairs. */
static bool pack(const Channel *channel, Shape *shape, char *buffer, const char *from, bool first) {
  const Port *port = channel->port;
  if (!shape->dense || !channel->converts) {
    char *to = port->operand.type == channel->port->type ? buffer : staging_buffer(channel);
    /* Padding is computed on too, and stray subnormal numbers there would be slow. */
    if (first && port->padded) memset(to, 0, port->buffer_bytes);
    plan_move(channel, shape, OPERAND_COUNT, port->index);
    run_move(channel, shape, to, from);
    from = to;
  }
  if (port->paired) {
    PairTask task = {.along_lanes = port->role[AXIS_LANES] == ROLE_K,
                     .lanes = shape->count[AXIS_LANES],
                     .lines = shape->count[AXIS_LINES],
                     .planes = shape->count[AXIS_PLANES],
                     .pitch = shape->pitch,
                     .plane_pitch = shape->plane_pitch,
                     .square = channel->tiling->pairs->square,
                     .from = from,
                     .to = buffer};
    return channel->tiling->pairs->pack(&task, channel->ahead);
  }
  for (int64_t i = 0; i < shape->elements && channel->converts; i += CONVERTED_AT_ONCE) {
    look_ahead(channel->ahead, CONVERSION_CYCLES);
    convert(channel, buffer + i * dtype_bytes(channel->port->type),
            from + i * dtype_bytes(port->operand.type), min_i64(CONVERTED_AT_ONCE, shape->elements - i));
  }
  return false;
}

static Content content_for(const Channel *channel, const Tile *tile) {
  return (Content){true, false, tile->offset[channel->port->index],
                   tile->short_loops & channel->port->uneven_loops};
}

static bool holds(const Channel *channel, const Tile *tile, int buffer) {
  Content wanted = content_for(channel, tile), *held = content_of(channel, buffer);
  return held->valid && held->offset == wanted.offset && held->short_loops == wanted.short_loops;
}

View channel_read(const Channel *channel, const Tile *tile, int buffer) {
  Shape *shape = shape_of(channel, tile);
  Content *content = content_of(channel, buffer);
  char *packed = channel_buffer(channel, buffer);
  View view = view_of(channel, shape, shape->borrowed ? channel_tile_start(channel, tile) : packed);
  if (!channel->tensor) {
    channel->tiling->kernels->fill(packed, channel->scalar, dtype_is_complex(channel->port->type),
                                   view.lanes);
    return view;
  }
  if (!holds(channel, tile, buffer)) {
    bool first = !content->valid;
    *content = content_for(channel, tile);
    if (!shape->borrowed)
      content->has_tiny_pairs = pack(channel, shape, packed, channel_tile_start(channel, tile), first);
  }
  view.has_tiny_pairs = content->has_tiny_pairs;
  return view;
}

bool channel_borrows(const Channel *channel, const Tile *tile) { return shape_of(channel, tile)->borrowed; }

void channel_write(const Channel *channel, const Tile *tile, const char *result) {
  Shape *shape = shape_of(channel, tile);
  char *start = channel_tile_start(channel, tile);
  if (channel->converts) {
    Dtype type = channel->port->operand.type;
    char *to = shape->dense && !channel->streams ? start : staging_buffer(channel);
    for (int64_t i = 0; i < shape->elements; i += CONVERTED_AT_ONCE) {
      look_ahead(channel->ahead, CONVERSION_CYCLES);
      channel->tiling->kernels->narrow(to + i * dtype_bytes(type), lane_type(type),
                                       result + i * dtype_bytes(channel->port->type),
                                       lanes_in(type, min_i64(CONVERTED_AT_ONCE, shape->elements - i)));
    }
    result = to;
  }
  if (result == start) return;
  int64_t bytes = shape->elements * dtype_bytes(channel->port->operand.type);
  if (shape->dense && !channel->streams && bytes <= UNPLANNED_BYTES) {
    memcpy(start, result, bytes);
    return;
  }
  plan_move(channel, shape, OPERAND_D, OPERAND_COUNT);
  run_move(channel, shape, start, result);
}

void channel_copy(const Channel *channel, const Tile *tile, const Channel *source) {
  Shape *shape = shape_of(channel, tile);
  plan_move(channel, shape, OPERAND_D, source->port->index);
  run_move(channel, shape, channel_tile_start(channel, tile), channel_tile_start(source, tile));
}

void channel_prefetch(const Channel *channel, const Tile *tile, int buffer) {
  if (!channel->tensor || holds(channel, tile, buffer)) return;
  const Port *port = channel->port;
  Shape *shape = shape_of(channel, tile);
  if (channel->streams && (!shape->has_move || shape->streams)) return;
  if (shape->line_count == 0) {
    MoveNest nest = nest_of(channel, shape, port->index, port->index);
    shape->line_count =
        move_list_lines(&nest, dtype_bytes(port->operand.type), 0, shape->lines, line_capacity(port));
  }
  channel->ahead->list[channel->ahead->count++] =
      (LineList){channel_tile_start(channel, tile), shape->lines, shape->lines + shape->line_count};
}
