/* A network in one order, as steps: their results' types, layouts and places in the workspace, and the slices
 * that they are repeated for. */
#ifndef RICCI_NETWORK_SCHEDULE_H
#define RICCI_NETWORK_SCHEDULE_H

#include "network/network.h"

/* A cut label whose last chunk is shorter doubles the kinds of each step, so few may be. */
enum { MOST_CUTS = 48, MOST_RAGGED_CUTS = 2 };

/* An input, or a step and its result. */
typedef struct {
  Term term;
  int factor[2]; /* NONE for an input; the second is NONE for a step that only sums or converts */
  int consumer;
  bool per_slice; /* else it is the same for every slice, and made once */
  bool padded;    /* its second mode starts on an aligned address */
  uint64_t offset;
} Node;

typedef struct {
  const Network *network;
  int64_t *chunk; /* for each label, the extent within a slice */
  int cut_count;
  int cut[MOST_CUTS]; /* the labels with several chunks, the summed ones first */
  /* The inputs, then the steps, each after its factors. The last one's result is the output. */
  int node_count;
  Node *node;
  /* The step that adds up the slices: the last, or the one before it if the output's type is too narrow. */
  int summing;
  /* A step whose result is never stored, as one kernel runs it and the last step; or NONE. Then nothing is
   * cut. */
  int fused;
  uint64_t bytes; /* of all the intermediate results */
} Schedule;

/* Makes the steps, with no cuts and no layouts. It is to be released after a failure too. */
Status schedule_init(Schedule *schedule, const Network *network, const Pair *order);
void schedule_release(Schedule *schedule);

static inline int schedule_first_step(const Schedule *schedule) { return schedule->network->input_count; }
static inline int schedule_last_step(const Schedule *schedule) { return schedule->node_count - 1; }

static inline bool schedule_is_intermediate(const Schedule *schedule, int node) {
  return node >= schedule_first_step(schedule) && node < schedule_last_step(schedule);
}

static inline bool schedule_fuses(const Schedule *schedule, int step) {
  return schedule->fused != NONE && (step == schedule->fused || step == schedule_last_step(schedule));
}

static inline bool schedule_sums_slices(const Schedule *schedule) {
  return schedule->cut_count > 0 && !network_labels(schedule->network)[schedule->cut[0]].in_output;
}

static inline bool schedule_is_ragged(const Schedule *schedule, int label) {
  return network_labels(schedule->network)[label].extent % schedule->chunk[label] != 0;
}

/* Sets a label's chunk, which may be its whole extent again. */
void schedule_cut(Schedule *schedule, int label, int64_t chunk);
/* To be called once the cuts are there to stay. */
void schedule_widen_sum(Schedule *schedule);

double schedule_slices(const Schedule *schedule);

/* These three are for one slice. */
double schedule_elements(const Schedule *schedule, int node);
double schedule_iterations(const Schedule *schedule, int step);
/* Gives an intermediate result its strides, for its labels in their present order. Returns its bytes. */
uint64_t schedule_pack(Schedule *schedule, int node);

/* As the interface counts them, for all slices. */
double schedule_flops(const Schedule *schedule);

typedef enum {
  FORM_PLAIN,
  FORM_ACCUMULATE, /* adds its own result in place of the addend, for the later slices of a sum */
  FORM_COPY        /* has no addend, so that a transposition copies bits */
} StepForm;

/* The form that the summing step may take besides the plain one, or FORM_PLAIN. */
StepForm schedule_second_form(const Schedule *schedule);

/* A bit of `short_cuts` is set for each ragged cut that is at its last chunk. The caller frees the operation.
 */
Status schedule_operation(const Schedule *schedule, int step, unsigned short_cuts, StepForm form,
                          Operation **operation);

#endif
