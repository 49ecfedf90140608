/* What the groups of tests on networks share. */
#ifndef RICCI_TESTS_NETWORKS_H
#define RICCI_TESTS_NETWORKS_H

#include "suite/suite.h"
#include "support/network.h"

cutensorPlanPreference_t preference_with(cutensorPlanPreferenceAttribute_t attribute, int32_t value);

/* The plan must keep within the limit. */
cutensorPlan_t plan_network(const NetworkCase *network, cutensorPlanPreference_t preference, uint64_t limit);

void assert_plan_says(cutensorPlan_t plan, const char *text);

void assert_plan_right(const NetworkCase *network, cutensorPlan_t plan);

/* Plans and runs the network. Returns the workspace that it required. */
uint64_t assert_network_right(const NetworkCase *network, uint64_t limit, const char *plan_text);

#endif
