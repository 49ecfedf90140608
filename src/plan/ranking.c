#include "plan/ranking.h"

#include <math.h>

void ranking_offer(Ranking *ranking, Candidate candidate) {
  if (candidate.workspace_bytes > ranking->workspace_limit) return;
  Candidate *kept = ranking->candidate;
  if (ranking->count < ranking->capacity)
    ranking->count++;
  else if (!(candidate.microseconds < kept[ranking->count - 1].microseconds))
    return;
  int place = ranking->count - 1;
  for (; place > 0 && candidate.microseconds < kept[place - 1].microseconds; place--)
    kept[place] = kept[place - 1];
  kept[place] = candidate;
}

uint64_t ranking_workspace_limit(const Ranking *ranking) { return ranking->workspace_limit; }

double ranking_best_microseconds(const Ranking *ranking) {
  return ranking->count > 0 ? ranking->candidate[0].microseconds : INFINITY;
}

void ranking_collect(Ranking *ranking, int capacity, const Problem *problem, const Device *device,
                     uint64_t workspace_limit) {
  ranking->workspace_limit = workspace_limit;
  ranking->capacity = capacity;
  ranking->count = 0;
  for (const Strategy *const *strategy = device->strategies; *strategy; strategy++)
    (*strategy)->propose(problem, device, ranking);
}
