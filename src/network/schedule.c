#include "network/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "network/tree.h"

/* The real type of sums: it holds every input, the output and the compute type. */
static Dtype sum_type(const Network *network) {
  const Dtype output = network->output.type;
  if (dtype_is_integer(output))
    return dtype_bytes(output) == 8 ? output : dtype_is_unsigned(output) ? DTYPE_U32 : DTYPE_I32;
  bool is_double = dtype_has_doubles(output) || (network->has_compute && network->compute.type == DTYPE_F64);
  for (int i = 0; i < network->input_count; i++) is_double |= dtype_has_doubles(network->input[i].type);
  return is_double ? DTYPE_F64 : DTYPE_F32;
}

static Dtype complex_twin(Dtype real) { return real == DTYPE_F64 ? DTYPE_C64 : DTYPE_C32; }

/* A product of 16-bit factors stays 16-bit if the output is, so that the next step gets the tensor cores. */
static Dtype result_type(const Schedule *schedule, Dtype sums, int x, int y) {
  const Dtype a = schedule->node[x].term.type, b = y == NONE ? sums : schedule->node[y].term.type;
  if (dtype_is_half(a) && a == b && a == schedule->network->output.type && sums == DTYPE_F32) return a;
  return dtype_is_complex(a) || dtype_is_complex(b) ? complex_twin(sums) : sums;
}

/* The tree's node gives the result's labels. */
static int add_step(Schedule *schedule, const Tree *tree, int tree_node, Dtype sums, int x, int y) {
  Node *node = &schedule->node[schedule->node_count];
  *node = (Node){.term = {.type = result_type(schedule, sums, x, y), .unary = CUTENSOR_OP_IDENTITY},
                 .factor = {x, y},
                 .consumer = NONE};
  for (; tree && node->term.rank < tree->node[tree_node].leg_count; node->term.rank++)
    node->term.label[node->term.rank] = tree_legs(tree, tree_node)[node->term.rank].label;
  schedule->node[x].consumer = schedule->node_count;
  if (y != NONE) schedule->node[y].consumer = schedule->node_count;
  return schedule->node_count++;
}

/* `made` maps the tree's nodes to the schedule's. An input's lone labels are summed before it is used. */
static void add_products(Schedule *schedule, const Tree *tree, int *made) {
  const Dtype sums = sum_type(schedule->network);
  for (int i = tree->leaf_count; i < tree->node_count; i++) {
    const int32_t *child = tree->node[i].child;
    for (int side = 0; side < 2; side++) {
      int leaf = child[side];
      if (leaf >= tree->leaf_count) continue;
      bool has_lone_label = tree->node[leaf].leg_count < schedule->node[leaf].term.rank;
      made[leaf] = has_lone_label ? add_step(schedule, tree, leaf, sums, leaf, NONE) : leaf;
    }
    made[i] = add_step(schedule, tree, i, sums, made[child[0]], made[child[1]]);
  }
}

static Status add_tree(Schedule *schedule, Tree *tree, const Pair *order) {
  tree_build(tree, order);
  /* This also keeps every result within 62 modes. */
  if (tree_cost(tree) > (double)SIZE_LIMIT)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the order takes %.3g operations; the limit is 2^62",
                tree_cost(tree));
  int *made = calloc((size_t)tree->node_count, sizeof(int));
  bool has_memory = made && !tree->out_of_memory;
  if (has_memory) add_products(schedule, tree, made);
  free(made);
  return has_memory ? CUTENSOR_STATUS_SUCCESS : fail_to_allocate("a plan");
}

static Status add_steps(Schedule *schedule, const Pair *order) {
  const Network *network = schedule->network;
  if (network->empty_label != NONE)
    schedule->node[0].term =
        (Term){network->output.type, CUTENSOR_OP_IDENTITY, 1, {network->empty_label}, {}};
  if (network->empty_label != NONE || network->input_count == 1) {
    add_step(schedule, nullptr, NONE, sum_type(network), 0, NONE);
    return CUTENSOR_STATUS_SUCCESS;
  }
  Tree tree;
  Status status = tree_init(&tree, network, 0);
  if (status == CUTENSOR_STATUS_SUCCESS) status = add_tree(schedule, &tree, order);
  tree_release(&tree);
  return status;
}

Status schedule_init(Schedule *schedule, const Network *network, const Pair *order) {
  *schedule = (Schedule){.network = network, .node_count = network->input_count, .fused = NONE};
  schedule->chunk = malloc(((size_t)network->label_count + 1) * sizeof(int64_t));
  schedule->node = calloc(3 * (size_t)network->input_count, sizeof(Node));
  if (!schedule->chunk || !schedule->node) return fail_to_allocate("a plan");
  for (int i = 0; i < network->label_count; i++) schedule->chunk[i] = network_labels(network)[i].extent;
  for (int i = 0; i < network->input_count; i++)
    schedule->node[i] = (Node){.term = network->input[i], .factor = {NONE, NONE}, .consumer = NONE};
  TRY(add_steps(schedule, order));
  schedule->summing = schedule_last_step(schedule);
  schedule->node[schedule->summing].term = network->output;
  return CUTENSOR_STATUS_SUCCESS;
}

void schedule_release(Schedule *schedule) {
  free(schedule->chunk);
  free(schedule->node);
  *schedule = (Schedule){};
}

static void mark_sliced_nodes(Schedule *schedule) {
  const Label *label = network_labels(schedule->network);
  for (int i = 0; i < schedule->node_count; i++) {
    Node *node = &schedule->node[i];
    node->per_slice = false;
    for (int j = 0; j < node->term.rank; j++)
      node->per_slice |= schedule->chunk[node->term.label[j]] < label[node->term.label[j]].extent;
    for (int side = 0; side < 2; side++)
      node->per_slice |= node->factor[side] != NONE && schedule->node[node->factor[side]].per_slice;
  }
}

void schedule_cut(Schedule *schedule, int label, int64_t chunk) {
  const Label *facts = &network_labels(schedule->network)[label];
  int kept = 0, *cut = schedule->cut;
  for (int i = 0; i < schedule->cut_count; i++)
    if (cut[i] != label) cut[kept++] = cut[i];
  schedule->cut_count = kept;
  schedule->chunk[label] = chunk;
  if (chunk < facts->extent) {
    int place = facts->in_output ? kept : 0;
    memmove(cut + place + 1, cut + place, (size_t)(kept - place) * sizeof *cut);
    cut[place] = label;
    schedule->cut_count++;
  }
  mark_sliced_nodes(schedule);
}

void schedule_widen_sum(Schedule *schedule) {
  const Network *network = schedule->network;
  const Dtype output = network->output.type, sums = sum_type(network);
  const Dtype wide = dtype_is_complex(output) ? complex_twin(sums) : sums;
  if (!schedule_sums_slices(schedule) || dtype_is_integer(output) ||
      schedule->node[schedule->summing].term.type == wide)
    return;
  schedule->node[schedule->summing].term.type = wide;
  int last = add_step(schedule, nullptr, NONE, sums, schedule->summing, NONE);
  schedule->node[last].term = network->output;
  mark_sliced_nodes(schedule);
}

double schedule_slices(const Schedule *schedule) {
  double slices = 1;
  for (int i = 0; i < schedule->cut_count; i++) {
    int label = schedule->cut[i];
    slices *= (double)ceil_div(network_labels(schedule->network)[label].extent, schedule->chunk[label]);
  }
  return slices;
}

double schedule_elements(const Schedule *schedule, int node) {
  const Term *term = &schedule->node[node].term;
  double elements = 1;
  for (int i = 0; i < term->rank; i++) elements *= (double)schedule->chunk[term->label[i]];
  return elements;
}

/* A summed label is in every factor. */
double schedule_iterations(const Schedule *schedule, int step) {
  const Node *node = &schedule->node[step];
  const Term *factor = &schedule->node[node->factor[0]].term;
  double iterations = schedule_elements(schedule, step);
  for (int i = 0; i < factor->rank; i++)
    if (term_find(&node->term, factor->label[i]) == NONE)
      iterations *= (double)schedule->chunk[factor->label[i]];
  return iterations;
}

/* Whole cache lines where that wastes little, else whole vectors. */
static int64_t aligned_run(int64_t elements, int element_bytes) {
  const int64_t in_lines = round_up(elements, 128 / element_bytes);
  return in_lines - elements <= elements / 16 ? in_lines : round_up(elements, ceil_div(16, element_bytes));
}

uint64_t schedule_pack(Schedule *schedule, int node) {
  Term *term = &schedule->node[node].term;
  const int element_bytes = dtype_bytes(term->type);
  if (2 * schedule_elements(schedule, node) * element_bytes > (double)SIZE_LIMIT) return (uint64_t)SIZE_LIMIT;
  int64_t span = 1;
  for (int i = 0; i < term->rank; i++) {
    if (i == 1 && schedule->node[node].padded) span = aligned_run(span, element_bytes);
    term->stride[i] = span;
    span *= schedule->chunk[term->label[i]];
  }
  return (uint64_t)(span * element_bytes);
}

double schedule_flops(const Schedule *schedule) {
  double flops = 0;
  for (int step = schedule_first_step(schedule); step <= schedule->summing; step++) {
    const Node *node = &schedule->node[step];
    double each = node->per_slice ? 2 * schedule_slices(schedule) : 2;
    for (int side = 0; side < 2; side++)
      if (node->factor[side] != NONE && dtype_is_complex(schedule->node[node->factor[side]].term.type))
        each *= 2;
    flops += each * schedule_iterations(schedule, step);
  }
  return flops;
}

StepForm schedule_second_form(const Schedule *schedule) {
  const Network *network = schedule->network;
  if (schedule_sums_slices(schedule)) return FORM_ACCUMULATE;
  /* Only then has a permutation the same scalar type. */
  const bool same_scalars = network->input[0].type == network->output.type && !network->has_compute;
  return network->input_count == 1 && network->empty_label == NONE && !network_sums(network) && same_scalars
             ? FORM_COPY
             : FORM_PLAIN;
}

static int64_t extent_in_slice(const Schedule *schedule, int label, unsigned short_cuts) {
  for (int i = 0; short_cuts && i < schedule->cut_count; i++) {
    if (!schedule_is_ragged(schedule, schedule->cut[i])) continue;
    if (schedule->cut[i] == label && short_cuts & 1)
      return network_labels(schedule->network)[label].extent % schedule->chunk[label];
    short_cuts >>= 1;
  }
  return schedule->chunk[label];
}

Status schedule_operation(const Schedule *schedule, int step, unsigned short_cuts, StepForm form,
                          Operation **operation) {
  const Network *network = schedule->network;
  const Node *node = &schedule->node[step];
  const bool is_product = node->factor[1] != NONE;
  const Term *terms[OPERAND_COUNT] = {
      &schedule->node[node->factor[0]].term, is_product ? &schedule->node[node->factor[1]].term : nullptr,
      step == schedule_last_step(schedule) && form == FORM_PLAIN ? &network->addend : &node->term,
      &node->term};
  OperationRequest request = {.kind = is_product ? OPERATION_CONTRACTION : OPERATION_REDUCTION,
                              .inner = is_product ? CUTENSOR_OP_MUL : CUTENSOR_OP_ADD,
                              .outer = CUTENSOR_OP_ADD,
                              .compute = network->has_compute ? &network->compute : nullptr};
  if (form == FORM_COPY) {
    request.kind = OPERATION_PERMUTATION;
    terms[OPERAND_C] = nullptr;
  }
  Tensor tensors[OPERAND_COUNT];
  for (int i = 0; i < OPERAND_COUNT; i++) {
    const Term *term = terms[i];
    if (!term) continue;
    tensors[i].type = term->type;
    tensors[i].packed = false;
    tensors[i].rank = term->rank;
    for (int j = 0; j < term->rank; j++)
      tensors[i].axis[j] = (Axis){extent_in_slice(schedule, term->label[j], short_cuts), term->stride[j]};
    request.operand[i] = (LabelledTensor){&tensors[i], term->label, term->unary};
  }
  return operation_create(&request, operation);
}
