/* Planning a contraction by boxes: box_shape.c grows boxes, box_cost.c times them, box_layout.c lays one out.
 */
#ifndef RICCI_CUDA_CONTRACT_BOX_H
#define RICCI_CUDA_CONTRACT_BOX_H

#include "cuda/kernels/contract/box.h"
#include "plan/device.h"

typedef enum { CORE_PLAIN, CORE_DOUBLE, CORE_TF32, CORE_HALF, CORE_COUNT } BoxCore;

/* Shared memory that a schedule leaves for padding, and for aligning what it holds. */
constexpr double BOX_PADDING_GROWTH = 1.1;
enum { BOX_ALIGNMENT_BYTES = 640 };

/* What every box of one problem shares.  */
typedef struct {
  const Problem *problem;
  const Device *device;
  Dtype stored;
  int stored_bytes, sum_bytes; /* the latter of an element in a box of D */
  bool conveys;
  BoxCore tensor_core; /* that is accurate enough, if any is */
  bool converts[OPERAND_COUNT];
  bool c_apart; /* C is laid out unlike D */
  double operand_bytes[OPERAND_COUNT];
  LoopRole role[MAX_LOOPS];
  uint8_t order[OPERAND_COUNT][MAX_LOOPS];
  int order_count[OPERAND_COUNT];
} BoxProblem;

typedef struct {
  int32_t extent[MAX_LOOPS];
  int64_t size[ROLE_COUNT], count[ROLE_COUNT]; /* by role: a box's size, and how many boxes there are */
  int64_t span[OPERAND_COUNT];                 /* a bound on the global offsets within a box */
} Box;

/* How an operand's part of a box meets global memory. */
typedef struct {
  double elements;
  double requests; /* to the L2 cache */
  double runs;     /* in the whole operand */
  bool is_partial; /* runs start or end inside sectors */
  int vector;      /* elements that can move as one */
  int granule;
  bool is_shifted, has_matrices; /* the latter if 16-bit fragments can move whole */
  double staged_elements;        /* with the room that shifted runs need */
} BoxTraffic;

/* How blocks work on boxes. */
typedef struct {
  BoxCore core;
  int threads, blocks_per_multiprocessor;
  bool coarse; /* fewer, larger tasks */
  int shape;   /* of the conveyor's tasks */
  int64_t splits;
  /* The rest follows from the above. */
  int task_rows, task_columns, row_tasks, column_tasks, slices, stages;
  int outputs, loading_warps; /* boxes of D, and the conveyor's first team */
  bool b_stays;
  bool follows_output[2]; /* the rows, or the columns, come in D's order and not in their factor's */
  int64_t blocks, steps_per_item, shared_limit;
} BoxSchedule;

typedef enum { SEED_DEPTH, SEED_FACTOR, SEED_EMPTY, SEED_COUNT } BoxSeed;

void box_problem_init(const Problem *problem, const Device *device, Dtype stored, bool conveys,
                      BoxProblem *context);
/* Starts with the whole depth, the whole of B, or one element. False if that start is pointless. */
bool box_seed(const BoxProblem *context, BoxSeed seed, Box *box);
/* Enlarges the box about twofold, where that gains most. False if it cannot. */
bool box_enlarge(const BoxProblem *context, Box *box);

static inline int64_t box_elements(const Box *box, OperandIndex operand) {
  return box->size[ROLE_BATCH] * box->size[operand == OPERAND_B ? ROLE_N : ROLE_M] *
         box->size[operand < OPERAND_C ? ROLE_K : ROLE_N];
}

static inline bool box_b_may_stay(const Box *box) { return box->count[ROLE_K] * box->count[ROLE_BATCH] == 1; }

static inline int64_t box_tiles(const Box *box) {
  return box->count[ROLE_M] * box->count[ROLE_N] * box->count[ROLE_BATCH];
}

BoxTraffic box_traffic(const BoxProblem *context, const Box *box, OperandIndex operand);
/* Completes the schedule. False if the box does not fit it. */
bool box_schedule(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                  BoxSchedule *schedule);
double box_microseconds(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                        const BoxSchedule *schedule);

/* The same two for the conveyor. */
bool conveyor_schedule(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                       BoxSchedule *schedule);
double conveyor_microseconds(const BoxProblem *context, const Box *box,
                             const BoxTraffic traffic[OPERAND_COUNT], const BoxSchedule *schedule);
/* Whether the sums of a box of several steps fit in the conveyor's registers. */
bool conveyor_holds_sums(const BoxProblem *context, const Box *box);
/* Of the matrix that a kept B is realigned into; 0 if it is not. */
uint32_t conveyor_matrix_pitch(const BoxProblem *context, const Box *box, const BoxSchedule *schedule);
/* The shared memory that it needs besides tables and boxes. */
int64_t conveyor_extra_bytes(const BoxProblem *context, const Box *box, const BoxSchedule *schedule);

/* Deals the boxes to blocks. False if they are too many. */
bool box_share_out(const BoxProblem *context, const Box *box, BoxSchedule *schedule);
double box_stages_that_fit(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                           const BoxSchedule *schedule, int64_t extra_bytes);
static inline int64_t box_task_count(const Box *box, const BoxSchedule *schedule) {
  return box->size[ROLE_BATCH] * schedule->row_tasks * schedule->column_tasks * schedule->slices;
}
/* The registers of one fragment's sums. */
int box_sum_words(const BoxProblem *context, BoxCore core);
/* The cycles of a multiprocessor's arithmetic units for one instruction of a whole warp. */
double box_instruction_cycles(const BoxProblem *context, BoxCore core);
double box_memory_microseconds(const BoxProblem *context, const BoxTraffic traffic[OPERAND_COUNT]);
/* No box is faster. */
double box_least_microseconds(const BoxProblem *context, BoxCore core);

/* Of one instruction. */
int core_depth(const BoxProblem *context, BoxCore core);
/* The entries of the tables of rows, columns and depths, which cover whole tasks. */
int64_t box_padded_size(const BoxProblem *context, const Box *box, const BoxSchedule *schedule,
                        LoopRole role);

/* Fills all but the arguments, and returns the bytes of shared memory. */
uint32_t box_lay_out(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                     const BoxSchedule *schedule, BoxParameters *p);

#endif
