/* A port brings tiles of one operand into a thread's buffers, in the arithmetic type, or takes them back. */
#ifndef RICCI_CPU_PORT_H
#define RICCI_CPU_PORT_H

#include "cpu/box.h"
#include "cpu/move.h"

/* A buffer holds planes of lines of contiguous lanes. */
typedef enum { AXIS_LANES, AXIS_LINES, AXIS_PLANES, AXIS_COUNT } Axis;

/* What all the ports of a plan share. */
typedef struct {
  Box box;
  const InstructionSet *isa;
  const ArithmeticKernels *kernels;
  Dtype arithmetic;
  const PairKernels *pairs; /* if the factors stay in bfloat16 */
} Tiling;

typedef enum {
  BORROW_NEVER,
  BORROW_LINES, /* a tile is used where it lies if its lines are as they would be in a buffer */
  BORROW_ALWAYS /* the kernel finds each lane through a table */
} Borrowing;

typedef struct {
  /* Set by the strategy. */
  LoopRole role[AXIS_COUNT]; /* ROLE_COUNT for an axis that is not used */
  Borrowing borrowing;
  bool padded;      /* lines are whole vectors */
  bool skewed;      /* lines keep out of each other's cache sets */
  bool scaled;      /* the operand's scalar is applied as it is read */
  bool lists_lanes; /* views have a table for lanes too */
  bool paired;      /* a lane holds two steps of K, so half of those on that axis are used */
  bool keeps_type;  /* the kernel widens it */
  int buffers;
  /* Set by port_plan. */
  OperandIndex index;
  Operand operand;
  Dtype type;            /* in a buffer */
  uint64_t uneven_loops; /* those of its roles whose last tile is short */
  int shapes;
  size_t buffer_bytes, shape_bytes, scratch_bytes;
} Port;

/* A tile in the port's type. An element is at data plus one offset, in bytes, for each axis. */
typedef struct {
  const char *data;
  const int64_t *count;
  int64_t *const *offset;
  int64_t pitch; /* of its lines, in bytes, unless it is borrowed */
  int64_t lanes; /* of a whole buffer, with its padding; a complex number counts twice */
  bool has_tiny_pairs;
} View;

/* One thread's use of a port in one execution. */
typedef struct {
  const Tiling *tiling;
  const Port *port;
  char *tensor;
  Scalar scalar;
  char *scratch;
  Lookahead *ahead;
  bool converts; /* the buffer differs from the tensor in more than layout */
  bool streams;  /* an output is written past the caches where its runs allow it */
} Channel;

void port_plan(Port *port, const Tiling *tiling, OperandIndex index, Operand operand);

/* A NULL tensor reads as the scalar. */
void channel_open(Channel *channel, const Tiling *tiling, const Port *port, const void *tensor, Scalar scalar,
                  char *scratch, Lookahead *ahead);
char *channel_buffer(const Channel *channel, int buffer);
/* Does nothing if that buffer holds the tile already. */
View channel_read(const Channel *channel, const Tile *tile, int buffer);
/* The layout of a tile in a buffer, with no data. */
View channel_layout(const Channel *channel, const Tile *tile);
/* Whether a result can go straight to the tensor, at the layout's offsets from the tile's start. */
bool channel_borrows(const Channel *channel, const Tile *tile);
char *channel_tile_start(const Channel *channel, const Tile *tile);
void channel_write(const Channel *channel, const Tile *tile, const char *result);
/* Copies bits straight from another operand's tensor. */
void channel_copy(const Channel *channel, const Tile *tile, const Channel *source);
/* Queues the tile's cache lines, unless that buffer holds it already. */
void channel_prefetch(const Channel *channel, const Tile *tile, int buffer);

#endif
