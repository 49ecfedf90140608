/* A distributed operation as a list of actions: local plans, and messages between places. It says nothing of
 * how a message travels. Running the list in order is right. So is any overlap that keeps each lane in order,
 * and the actions that share a slot too. */
#ifndef RICCI_DISTRIBUTED_SCRIPT_H
#define RICCI_DISTRIBUTED_SCRIPT_H

#include <cutensor.h>

#include "problem/problem.h"
#include "problem/tensor.h"

/* The places that compute. The host comes after them: it holds data, and packs it. */
typedef struct {
  int worker_count;
  const cutensorHandle_t *handle; /* of each place */
  bool sends_rows; /* a message's end in the host's pinned memory may have gaps between its rows */
} Places;

static inline int host_place(const Places *places) { return places->worker_count; }

typedef enum { LANE_COMPUTE, LANE_IN, LANE_OUT, LANE_COUNT } Lane;

/* The parts of a place's workspace. Most come in pairs, one to fill while the other is used. */
typedef enum {
  SLOT_NONE = -1,
  SLOT_INBOX,
  SLOT_OUTBOX = SLOT_INBOX + 2,
  SLOT_TILE = SLOT_OUTBOX + 2, /* a pair for each operand */
  SLOT_SUM = SLOT_TILE + 2 * OPERAND_COUNT,
  SLOT_SCRATCH, /* the local contractions' own workspace */
  SLOT_COUNT
} Slot;

enum { SLOT_ALIGNMENT = 256 };

/* In a slot, or with none, in a shard of an operand. */
typedef struct {
  int place;
  Slot slot;
  OperandIndex operand;
  int shard;
  int64_t offset_bytes;
} Address;

typedef struct {
  Address address;
  Tensor tensor;
  const int32_t *labels;
  cutensorOperator_t unary; /* or 0 for none */
} View;

typedef enum { ACTION_SEND, ACTION_PERMUTE, ACTION_CONTRACT, ACTION_ADD } ActionKind;

/* How a message lies at the host's end. With a pitch of 0 it is contiguous. */
typedef struct {
  int64_t bytes, pitch_bytes;
} Rows;

/* Between processes, a send is an exchange: address A goes to one peer while address D comes from another. */
typedef struct {
  int peer;
  int64_t bytes;
} Transfer;

/* A send, a permutation or an addition goes from address A to address D. */
typedef struct {
  ActionKind kind;
  int place;
  Lane lane;
  OperandIndex serves; /* it is left out if this is an input whose scalar is zero */
  bool accumulates;    /* beta is 1 */
  bool scales;         /* a permutation multiplies by beta */
  Dtype scalar_type;
  Address address[OPERAND_COUNT];
  int64_t bytes; /* of a send, or of a contraction's scratch */
  Rows rows;
  Transfer out, in;
  cutensorPlan_t plan;
} Action;

static inline bool action_uses(const Action *action, OperandIndex operand) {
  return action->kind == ACTION_CONTRACT || operand == OPERAND_A || operand == OPERAND_D;
}

/* How finely a script cuts its work. */
typedef struct {
  int64_t tile_bytes, message_bytes;
  cutensorWorksizePreference_t scratch; /* or 0 for none */
} Grain;

typedef struct {
  int64_t slot_bytes[SLOT_COUNT];
  int64_t scratch_limit;
  bool turn[SLOT_COUNT]; /* which of a pair is next */
} Workspace;

typedef struct {
  Places places;
  Grain grain;
  bool measures_only; /* it keeps no actions, and only finds the sizes of the slots */
  bool sends;
  int action_count, action_capacity;
  Action *action;
  Workspace *workspace; /* of each place */
} Script;

Status script_init(Script *script, const Places *places, Grain grain, bool measures_only);
void script_release(Script *script);

/* From an address aligned to SLOT_ALIGNMENT. */
int64_t script_slot_offset(const Script *script, int place, Slot slot);
/* With room to align it. */
int64_t script_workspace_bytes(const Script *script, int place);

/* Makes room in a slot, or in the next of the pair that it starts. */
Address script_take_slot(Script *script, int place, Slot slot, int64_t bytes);

/* Describes the views to the core library: a permutation or addition of A into D, or a contraction. */
Status describe_views(cutensorHandle_t handle, ActionKind kind, const View view[OPERAND_COUNT],
                      cutensorComputeDescriptor_t compute, cutensorOperationDescriptor_t *operation,
                      Dtype *scalar_type);

/* Gives a permutation or contraction its addresses and its plan. */
Status script_prepare(Script *script, Action *action, const View view[OPERAND_COUNT],
                      cutensorComputeDescriptor_t compute);
/* Takes over the action's plan, even on failure. */
Status script_append(Script *script, const Action *action);

/* Runs a permutation or contraction, given the memory at its addresses. */
Status action_run(const Action *action, cutensorHandle_t handle, void *const memory[OPERAND_COUNT],
                  Scalar alpha, Scalar beta, void *scratch, cudaStream_t stream);

#endif
