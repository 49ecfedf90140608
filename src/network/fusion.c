#include "network/fusion.h"

void fusion_factors(const Schedule *schedule, int factor[CHAIN_FACTORS]) {
  const int *outer = schedule->node[schedule_last_step(schedule)].factor;
  factor[CHAIN_F] = schedule->node[schedule->fused].factor[0];
  factor[CHAIN_G] = schedule->node[schedule->fused].factor[1];
  factor[CHAIN_H] = outer[outer[0] == schedule->fused];
}

static void gather_terms(const Schedule *schedule, const Term *term[CHAIN_OPERANDS]) {
  int factor[CHAIN_FACTORS];
  fusion_factors(schedule, factor);
  for (int i = 0; i < CHAIN_FACTORS; i++) term[i] = &schedule->node[factor[i]].term;
  term[CHAIN_ADDEND] = &schedule->network->addend;
  term[CHAIN_OUTPUT] = &schedule->network->output;
}

bool fusion_begin(Schedule *schedule, const Device *device, int side) {
  const int *outer = schedule->node[schedule_last_step(schedule)].factor;
  if (!device->chains || outer[1] == NONE || schedule->node[outer[side]].factor[1] == NONE) return false;
  schedule->fused = outer[side];
  const Term *term[CHAIN_OPERANDS];
  gather_terms(schedule, term);
  for (int i = 0; i < CHAIN_OPERANDS; i++)
    if (term[i]->type != term[CHAIN_OUTPUT]->type || term[i]->unary != CUTENSOR_OP_IDENTITY) return false;
  return true;
}

static bool add_loops(const Schedule *schedule, Chain *chain) {
  const Term *term[CHAIN_OPERANDS];
  gather_terms(schedule, term);
  int32_t label[MAX_LOOPS] = {};
  for (int i = 0; i < CHAIN_OPERANDS; i++)
    for (int j = 0; j < term[i]->rank; j++) {
      int at = 0;
      while (at < chain->loop_count && label[at] != term[i]->label[j]) at++;
      if (at == MAX_LOOPS) return false;
      if (at == chain->loop_count) {
        label[chain->loop_count++] = term[i]->label[j];
        chain->loop[at].extent = schedule->chunk[label[at]];
      }
      chain->loop[at].stride[i] = term[i]->stride[j];
    }
  return true;
}

bool fusion_propose(const Schedule *schedule, const Plan *last, Chain *chain, Candidate *candidate) {
  const Problem *problem = &last->task.problem;
  *chain = (Chain){.type = schedule->network->output.type,
                   .arithmetic = problem->arithmetic,
                   .precision = problem->precision,
                   .has_last = true};
  return add_loops(schedule, chain) && last->device->chains->propose(chain, last->device, candidate);
}
