/* A program in words. */
#include <inttypes.h>

#include "network/program.h"
#include "network/steps.h"

static void describe_label(const Network *network, int label, Text *text) {
  const int32_t name = network_labels(network)[label].name;
  text_append(text, label_is_letter(name) ? "%c" : "[%d]", name);
}

static void describe_node(const Schedule *schedule, int node, Text *text) {
  const Term *term = &schedule->node[node].term;
  if (node == schedule_last_step(schedule))
    text_append(text, "out(");
  else if (schedule_is_intermediate(schedule, node))
    text_append(text, "t%d(", node - schedule_first_step(schedule));
  else
    text_append(text, "in%d(", node);
  for (int i = 0; i < term->rank; i++) describe_label(schedule->network, term->label[i], text);
  text_append(text, ")");
}

static double step_microseconds(const Program *program, int step) {
  const Schedule *schedule = &program->schedule;
  if (schedule_fuses(schedule, step)) return step == schedule->fused ? 0 : program->chain.microseconds;
  return steps_microseconds(schedule, step, program->plan[program_slot(program, step, 0, FORM_PLAIN)]);
}

static void describe_step(const Program *program, const Choice *choices, int step, Text *text) {
  const Schedule *schedule = &program->schedule;
  const Node *node = &schedule->node[step];
  const int slot = program_slot(program, step, 0, FORM_PLAIN);
  const Plan *plan = program->plan[slot];
  text_append(text, "  ");
  describe_node(schedule, step, text);
  for (int side = 0; side < 2 && node->factor[side] != NONE; side++) {
    text_append(text, side ? " * " : " = ");
    describe_node(schedule, node->factor[side], text);
  }
  if (step == schedule->fused) {
    text_append(text, ": in registers\n");
    return;
  }
  text_append(text, ": %s%s, %.3g elements, %.2f us%s\n", dtype_name(node->term.type),
              node->padded ? ", padded" : "", schedule_elements(schedule, step),
              step_microseconds(program, step), schedule->cut_count && !node->per_slice ? ", once" : "");
  if (plan->candidate_count == 0) return;
  if (schedule_fuses(schedule, step)) {
    text_append(text, "      fused: ");
    program->request.device->chains->describe(program->chain_state, text);
  } else {
    const Step *chosen = &plan->step[choices[slot].rank];
    text_append(text, "      %s: ", chosen->candidate.strategy->name);
    step_describe(chosen, text);
  }
  text_append(text, "\n");
}

double program_microseconds(const Program *program) {
  const Schedule *schedule = &program->schedule;
  double microseconds = 0;
  for (int step = schedule_first_step(schedule); step < schedule->node_count; step++)
    microseconds += step_microseconds(program, step);
  return microseconds;
}

void program_describe(const Program *program, const Choice *choices, Text *text) {
  const Schedule *schedule = &program->schedule;
  const Network *network = program->network;
  text_append(text,
              "network of %d input%s on %s: %.4g flops, %" PRIu64
              " bytes of intermediates, predicted %.2f us\n",
              network->input_count, network->input_count == 1 ? "" : "s", program->request.device->name,
              schedule_flops(schedule), schedule->bytes, program_microseconds(program));
  if (network->empty_label != NONE) {
    text_append(text, "an extent is 0: nothing to multiply\n");
    return;
  }
  if (schedule->cut_count > 0) text_append(text, "%.0f slices:", schedule_slices(schedule));
  for (int i = 0; i < schedule->cut_count; i++) {
    text_append(text, " ");
    describe_label(network, schedule->cut[i], text);
    text_append(text, " by %" PRId64 "%s", schedule->chunk[schedule->cut[i]],
                i + 1 < schedule->cut_count ? "," : "\n");
  }
  text_append(text, "steps (an intermediate's first mode is contiguous):\n");
  for (int step = schedule_first_step(schedule); step < schedule->node_count; step++)
    describe_step(program, choices, step, text);
}
