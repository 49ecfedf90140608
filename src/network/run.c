/* Running a program: the steps that all slices share, then the others for each slice. */
#include "base/scalar.h"
#include "network/fusion.h"
#include "network/program.h"
#include "plan/execute.h"

typedef struct {
  const Program *program;
  const Choice *choices;
  const ProgramArguments *arguments;
  bool has_product, has_addend; /* else those tensors are not read */
  char *workspace;              /* aligned */
  int64_t start[MOST_CUTS];
} Run;

/* Where the present slice of a caller's tensor starts. A tensor that is not read may be NULL. */
static void *slice_of(const Run *run, const Term *term, const void *pointer) {
  const Schedule *schedule = &run->program->schedule;
  int64_t elements = 0;
  for (int i = 0; i < schedule->cut_count; i++) {
    int place = term_find(term, schedule->cut[i]);
    if (place != NONE) elements += run->start[i] * term->stride[place];
  }
  return pointer ? (char *)pointer + elements * dtype_bytes(term->type) : nullptr;
}

static void *address_of(const Run *run, int node) {
  const Schedule *schedule = &run->program->schedule;
  if (node == schedule_last_step(schedule))
    return slice_of(run, &schedule->node[node].term, run->arguments->output);
  if (node == NONE || node == schedule->fused) return nullptr;
  if (schedule_is_intermediate(schedule, node)) return run->workspace + schedule->node[node].offset;
  return run->has_product ? slice_of(run, &schedule->node[node].term, run->arguments->input[node]) : nullptr;
}

static const void *one_of(Dtype scalar_type) {
  static const float floats[] = {1, 0};
  static const double doubles[] = {1, 0};
  static const int32_t short_integer = 1;
  static const int64_t long_integer = 1;
  if (!dtype_is_integer(scalar_type)) return dtype_has_doubles(scalar_type) ? (const void *)doubles : floats;
  return dtype_bytes(scalar_type) == 8 ? (const void *)&long_integer : &short_integer;
}

static Status run_chain(const Run *run) {
  const Program *program = run->program;
  const ProgramArguments *given = run->arguments;
  const Dtype scalar_type = program->plan[program->plan_count - 1]->task.scalar_type;
  ChainInvocation call = {.addend = run->has_addend ? given->addend : nullptr,
                          .alpha = scalar_read(scalar_type, given->alpha),
                          .beta = scalar_read(scalar_type, given->beta),
                          .output = given->output,
                          .workspace = run->workspace ? run->workspace + program->schedule.bytes : nullptr,
                          .stream = given->stream};
  int factor[CHAIN_FACTORS];
  fusion_factors(&program->schedule, factor);
  for (int i = 0; i < CHAIN_FACTORS; i++) call.factor[i] = address_of(run, factor[i]);
  return program->request.device->chains->run(program->chain_state, &call);
}

static Status run_step(const Run *run, int step, unsigned short_cuts, StepForm form) {
  static const double zero[2] = {0, 0};
  const Program *program = run->program;
  const ProgramArguments *given = run->arguments;
  const Schedule *schedule = &program->schedule;
  const int slot = program_slot(program, step, short_cuts, form), *factor = schedule->node[step].factor;
  const bool is_last = step == schedule_last_step(schedule), accumulates = form == FORM_ACCUMULATE;
  if (!run->has_product && (!is_last || accumulates)) return CUTENSOR_STATUS_SUCCESS;
  if (run->has_product && schedule_fuses(schedule, step))
    return is_last ? run_chain(run) : CUTENSOR_STATUS_SUCCESS;
  Plan *plan = program->plan[slot];
  const void *one = one_of(plan->task.scalar_type);
  void *result = address_of(run, step);
  Arguments arguments = {.scalar = {is_last ? given->alpha : one, nullptr, accumulates ? one : zero},
                         .input = {address_of(run, factor[0]), address_of(run, factor[1]), result},
                         .output = result,
                         .workspace = given->workspace ? (char *)given->workspace + schedule->bytes : nullptr,
                         .workspace_bytes = given->workspace_bytes - schedule->bytes,
                         .stream = given->stream};
  if (is_last && !accumulates) {
    arguments.scalar[OPERAND_C] = given->beta;
    arguments.input[OPERAND_C] = slice_of(run, &program->network->addend, given->addend);
  }
  return plan_execute(plan, run->choices[slot], &arguments);
}

static Status run_slice(const Run *run) {
  const Schedule *schedule = &run->program->schedule;
  unsigned short_cuts = 0, next_bit = 1;
  bool starts_sum = true, ends_sum = true;
  for (int i = 0; i < schedule->cut_count; i++) {
    const Label *label = &network_labels(schedule->network)[schedule->cut[i]];
    const bool is_last_chunk = run->start[i] + schedule->chunk[schedule->cut[i]] >= label->extent;
    starts_sum &= label->in_output || run->start[i] == 0;
    ends_sum &= label->in_output || is_last_chunk;
    if (!schedule_is_ragged(schedule, schedule->cut[i])) continue;
    if (is_last_chunk) short_cuts |= next_bit;
    next_bit *= 2;
  }
  for (int step = schedule_first_step(schedule); step < schedule->node_count; step++)
    if (schedule->node[step].per_slice && (step <= schedule->summing || ends_sum))
      TRY(run_step(run, step, short_cuts,
                   step == schedule->summing && !starts_sum ? FORM_ACCUMULATE : FORM_PLAIN));
  return CUTENSOR_STATUS_SUCCESS;
}

static bool next_slice(Run *run) {
  const Schedule *schedule = &run->program->schedule;
  for (int i = 0; i < schedule->cut_count; i++) {
    run->start[i] += schedule->chunk[schedule->cut[i]];
    if (run->start[i] < network_labels(schedule->network)[schedule->cut[i]].extent) return true;
    run->start[i] = 0;
  }
  return false;
}

/* The name is made only for a message, as this runs for every input of every call. */
static Status check_operand(const Run *run, int operand, const Term *term, const void *pointer) {
  const Network *network = run->program->network;
  const Device *device = run->program->request.device;
  const bool clashes =
      term != &network->output && pointer == run->arguments->output && !network_may_overwrite(network, term);
  if (pointer_is_usable(device, term->type, pointer) && !clashes) return CUTENSOR_STATUS_SUCCESS;
  const Name name = network_operand_name(network->is_trinary, network->input_count, operand);
  TRY(check_pointer(device, name.text, term->type, pointer));
  return fail_for_overlap(name.text, pointer);
}

static Status check_arguments(Run *run) {
  const ProgramArguments *given = run->arguments;
  const Program *program = run->program;
  const Network *network = program->network;
  const Task *last =
      &program->plan[program_slot(program, schedule_last_step(&program->schedule), 0, FORM_PLAIN)]->task;
  if (!given->alpha || !given->beta)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is NULL", given->alpha ? "beta" : "alpha");
  void *workspace = nullptr;
  TRY(workspace_bind(program_workspace(program, run->choices), given->workspace, given->workspace_bytes,
                     &workspace));
  run->workspace = workspace;
  run->has_product =
      network->empty_label == NONE && !scalar_is_zero(scalar_read(last->scalar_type, given->alpha));
  run->has_addend = !scalar_is_zero(scalar_read(last->scalar_type, given->beta));
  if (last->form == TASK_EMPTY_OUTPUT) return CUTENSOR_STATUS_SUCCESS;
  TRY(check_operand(run, network->input_count + 1, &network->output, given->output));
  if (run->has_addend) TRY(check_operand(run, network->input_count, &network->addend, given->addend));
  if (run->has_product && !given->input) return fail(CUTENSOR_STATUS_INVALID_VALUE, "inputs is NULL");
  for (int i = 0; run->has_product && i < network->input_count; i++)
    TRY(check_operand(run, i, &network->input[i], given->input[i]));
  return CUTENSOR_STATUS_SUCCESS;
}

Status program_run(const Program *program, const Choice *choices, const ProgramArguments *arguments) {
  const Schedule *schedule = &program->schedule;
  Run run = {.program = program, .choices = choices, .arguments = arguments};
  TRY(check_arguments(&run));
  const StepForm form =
      !run.has_addend && schedule_second_form(schedule) == FORM_COPY ? FORM_COPY : FORM_PLAIN;
  for (int step = schedule_first_step(schedule); step < schedule->node_count; step++)
    if (!schedule->node[step].per_slice) TRY(run_step(&run, step, 0, form));
  for (bool more = schedule->cut_count > 0; more; more = next_slice(&run)) TRY(run_slice(&run));
  return CUTENSOR_STATUS_SUCCESS;
}
