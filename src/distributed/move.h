/* Adding to a script the actions that carry a window's elements to or from a layout's shards. */
#ifndef RICCI_DISTRIBUTED_MOVE_H
#define RICCI_DISTRIBUTED_MOVE_H

#include "distributed/patch.h"
#include "distributed/script.h"

/* The memory that holds a window. */
typedef struct {
  Address address; /* of its first element */
  Dtype type;
  bool pageable;
} Holder;

/* `operand` is the one that has the layout. An input is gathered from its shards, and D is scattered to its
 * own.
 */
Status move_window(Script *script, const Window *window, Holder holder, const Layout *layout,
                   OperandIndex operand);

static inline Address shard_address(const Layout *layout, OperandIndex operand, int shard, int64_t offset) {
  return (Address){layout->place[shard], SLOT_NONE, operand, shard, offset * dtype_bytes(layout->type)};
}

#endif
