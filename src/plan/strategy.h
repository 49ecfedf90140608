/* A strategy is one way to compute some canonical problems on one kind of device. */
#ifndef RICCI_PLAN_STRATEGY_H
#define RICCI_PLAN_STRATEGY_H

#include "base/status.h"
#include "plan/device.h"
#include "problem/problem.h"

/* Callers' workspaces may have any alignment, so a plan asks for this much more than its candidate. */
enum { WORKSPACE_ALIGNMENT = 256 };

/* The arguments of one execution.
 *
 * A NULL input is not read. In a map its term is then the scalar itself, which covers zero scalars, empty
 * sums and padding. In a fold or a contraction it means that its term is 0, and A and B are NULL together.
 * Pointers address the element at which every loop is 0, and are aligned to one element only.
 * An input may be the output itself only where it has the same strides and type. */
typedef struct {
  const void *input[INPUT_COUNT];
  Scalar scalar[INPUT_COUNT];
  void *output;
  void *workspace; /* as many bytes as the candidate asked for, aligned to 256, holding anything */
  void *stream;
} Invocation;

typedef struct {
  const Strategy *strategy;
  int64_t variant; /* the strategy's own code for a kernel, tile and split */
  double microseconds;
  uint64_t workspace_bytes;
} Candidate;

/* Keeps the fastest candidates that fit the workspace limit. */
typedef struct Ranking Ranking;
void ranking_offer(Ranking *ranking, Candidate candidate);
uint64_t ranking_workspace_limit(const Ranking *ranking);
/* Of the offers so far; infinite before the first. */
double ranking_best_microseconds(const Ranking *ranking);

struct Strategy {
  const char *name;
  size_t state_bytes;
  /* Offers its candidates, or none. Some strategy offers one without workspace for every problem. */
  void (*propose)(const Problem *problem, const Device *device, Ranking *ranking);
  /* Fills the zeroed state and loads the kernels. It keeps no pointer to the problem. */
  Status (*build)(const Problem *problem, const Device *device, const Candidate *candidate, void *state);
  /* May be called by several threads at once. On a GPU it only enqueues. */
  Status (*run)(const void *state, const Invocation *call);
  /* One line, with no line end. */
  void (*describe)(const void *state, Text *text);
  /* NULL if the state owns nothing. Also called after a build that failed. */
  void (*release)(void *state);
};

/* A built candidate. Strategies made of several passes hold one for each. */
struct Step {
  Candidate candidate;
  void *state;
};

/* Returns false if nothing fits. */
bool step_best_candidate(const Problem *problem, const Device *device, uint64_t workspace_limit,
                         Candidate *best);
Status step_build(const Problem *problem, const Device *device, const Candidate *candidate, Step *step);
/* Builds the best step for a problem that has no workspace to use. */
Status step_build_best(const Problem *problem, const Device *device, Step *step);
Status step_run(const Step *step, const Invocation *call);
void step_describe(const Step *step, Text *text);
/* Accepts a zeroed step. */
void step_release(Step *step);

#endif
