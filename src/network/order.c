#include "network/order.h"

#include <math.h>
#include <string.h>

#include "network/greedy.h"
#include "network/optimal.h"

enum { LEAST_TRIALS = 2, MOST_TRIALS = 256, ALWAYS_OPTIMAL_INPUTS = 8 };

/* A search may take about as long as this many runs of the network. */
constexpr double RUNS_TO_SPEND = 4;
constexpr double TRIAL_MICROSECONDS_AN_INPUT = 2;

static double real_flop_rate(const Network *network, const Device *device) {
  const double cpu_flops_a_byte = 6;
  const GpuModel *gpu = &device->gpu;
  const Dtype type = network->output.type;
  if (!device->is_gpu)
    return device->bytes_per_microsecond * cpu_flops_a_byte / (1 + dtype_has_doubles(type));
  if (dtype_has_doubles(type)) return fmax(gpu->f64_rate, gpu->f64_tensor_rate);
  if (dtype_is_half(type)) return gpu->half_tensor_rate;
  if (dtype_is_integer(type)) return gpu->f32_rate;
  bool narrowed = network->has_compute && network->compute.precision != PRECISION_FULL;
  return narrowed ? gpu->tf32_tensor_rate : fmax(gpu->f32_rate, gpu->half_tensor_rate / 8);
}

Roofline roofline_of(const Network *network, const Device *device) {
  const Dtype type = network->output.type;
  return (Roofline){real_flop_rate(network, device) / (dtype_is_complex(type) ? 4 : 1),
                    device->bytes_per_microsecond / dtype_bytes(type), device->is_gpu ? 4 : 0.5};
}

/* How hard each tree is improved. */
typedef struct {
  int factors, passes;
} Polish;

/* Leaves the best order so far in `order`, and its cost in `best`. */
static Status run_trials(Greedy *greedy, uint32_t first, uint32_t end, Polish polish, Pair *order,
                         double *best) {
  Tree *tree = greedy->tree;
  /* Improving can make up for a poor start, but only so much. */
  const double slack = 16;
  for (uint32_t trial = first; trial < end; trial++) {
    if (!greedy_try(greedy, trial, slack * *best)) continue;
    TRY(optimal_improve(tree, polish.factors, polish.passes));
    if (tree_cost(tree) >= *best) continue;
    *best = tree_cost(tree);
    TRY(tree_to_order(tree, order));
  }
  return tree->out_of_memory ? fail_to_allocate("an order") : CUTENSOR_STATUS_SUCCESS;
}

static Status polish_order(Tree *tree, Polish polish, Pair *order, double *best) {
  tree_build(tree, order);
  TRY(optimal_improve(tree, polish.factors, polish.passes));
  *best = tree_cost(tree);
  return tree_to_order(tree, order);
}

/* `flop_rate` is infinite where the network's running time is to have no say in the effort. */
static Status search(Greedy *greedy, double flop_rate, Pair *order) {
  Tree *tree = greedy->tree;
  const int inputs = tree->leaf_count;
  uint32_t trials = tree->network->wishes.trials;
  double best = INFINITY;
  if (inputs <= ALWAYS_OPTIMAL_INPUTS) {
    greedy_try(greedy, 0, INFINITY);
    TRY(optimal_improve(tree, inputs, 1));
    return tree_to_order(tree, order);
  }
  TRY(run_trials(greedy, 0, trials == 1 ? 1 : LEAST_TRIALS, (Polish){5, 2}, order, &best));
  TRY(polish_order(tree, (Polish){6, 2}, order, &best));
  if (trials == 0)
    trials = (uint32_t)fmin(RUNS_TO_SPEND * best / flop_rate / (TRIAL_MICROSECONDS_AN_INPUT * inputs),
                            MOST_TRIALS);
  if (trials <= LEAST_TRIALS) return CUTENSOR_STATUS_SUCCESS;
  if (inputs <= MOST_OPTIMAL_FACTORS) return polish_order(tree, (Polish){inputs, 1}, order, &best);
  TRY(run_trials(greedy, LEAST_TRIALS, trials, (Polish){6, 4}, order, &best));
  return polish_order(tree, (Polish){8, 8}, order, &best);
}

static Status find_on_tree(Tree *tree, OrderGoal goal, double flop_rate, Pair *order) {
  if (goal == ORDER_GIVEN) {
    memcpy(order, network_given_order(tree->network), (size_t)(tree->leaf_count - 1) * sizeof(Pair));
    return CUTENSOR_STATUS_SUCCESS;
  }
  Greedy greedy;
  Status status = greedy_init(&greedy, tree, tree->network->wishes.seed);
  if (status == CUTENSOR_STATUS_SUCCESS) status = search(&greedy, flop_rate, order);
  greedy_release(&greedy);
  return status;
}

Status order_find(const Network *network, OrderGoal goal, const Device *device, Pair *order, double *flops) {
  const Roofline roofline = roofline_of(network, device);
  const double rate = roofline.flops_per_microsecond;
  const bool timed = goal == ORDER_FASTEST;
  Tree tree;
  Status status = tree_init(&tree, network, timed ? rate / roofline.elements_per_microsecond : 0);
  if (status == CUTENSOR_STATUS_SUCCESS) status = find_on_tree(&tree, goal, timed ? rate : INFINITY, order);
  if (status == CUTENSOR_STATUS_SUCCESS && flops) {
    tree.element_cost = 0;
    tree_build(&tree, order);
    *flops = network->empty_label == NONE ? tree_cost(&tree) : 0;
  }
  tree_release(&tree);
  return status;
}
