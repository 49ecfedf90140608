/* Chooses among the kernels that see each pair of blocks as a matrix product. */
#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/sparse/small.h"
#include "cuda/sparse/tiles.h"

/* What the tile kernel takes to start, beyond the small one; and what each further pass does. */
constexpr double PIPELINE_CYCLES = 5000;
constexpr double PASS_CYCLES = 8000;
/* The share of the memory's speed at which packing runs, and the least time for a round of it. */
constexpr double PACKING_SPEED = 0.8;
constexpr double ROUND_CYCLES = 600;
/* Panels that are mostly empty are not worth their workspace; and they are counted in 32 bits. */
constexpr double MOST_PADDING = 2;
constexpr double MOST_PACKED_BYTES = 0x1p40;

typedef struct {
  LaunchPlan *plan;
  Shapes shapes;
  Packing packing[2];
  Route best;
  double least; /* the cycles to beat */
  bool takes_small;
} Router;

/* Leaves the plan the better way round. */
static void orient(LaunchPlan *plan, const Route *route) {
  plan->swapped = false;
  const double straight = route_cycles(route);
  plan->swapped = true;
  plan->swapped = route_cycles(route) < straight;
}

static double moving_cycles(const LaunchPlan *plan, double bytes) {
  return bytes / plan->device->bytes_per_microsecond / PACKING_SPEED * CYCLES_PER_MICROSECOND;
}

static double factor_bytes(const LaunchPlan *plan, OperandIndex factor) {
  return sparse_bytes(plan->product, oriented(plan, factor));
}

/* Measures the factors that the route packs. Gives the cycles of packing them, which are infinite if the
 * workspace is short. */
static Status measure(Router *router, const Route *route, double *cycles) {
  const LaunchPlan *plan = router->plan;
  double moved = 0, workspace = 0, rounds = 0;
  for (OperandIndex x = OPERAND_A; x <= OPERAND_B; x++) {
    Packing *packing = &router->packing[x];
    packing_release(packing);
    *packing = (Packing){.plan = plan, .shapes = &router->shapes, .factor = x, .is_split = route->splits};
    if (!route->splits && !route->is_packed[x]) continue;
    TRY(packing_measure(packing));
    moved += factor_bytes(plan, x) + packing_bytes(packing);
    rounds += packing->rounds;
    workspace += packing->panels > 0 ? packing_workspace(packing) : INFINITY;
  }
  const bool fits =
      workspace_has_room(plan, workspace) && workspace < fmin(MOST_PADDING * moved, MOST_PACKED_BYTES);
  const double busy =
      fmax(moving_cycles(plan, moved), rounds * ROUND_CYCLES / plan->device->gpu.multiprocessors);
  *cycles = fits ? busy + PASS_CYCLES * (1 + route->splits) : INFINITY;
  return CUTENSOR_STATUS_SUCCESS;
}

/* Takes the route if it saves more than its packing costs. The packing is measured only if it might. */
static Status try_packing(Router *router, Route route) {
  const LaunchPlan *plan = router->plan;
  double packing = PASS_CYCLES;
  for (OperandIndex x = OPERAND_A; x <= OPERAND_B; x++)
    if (route.splits || route.is_packed[x]) packing += moving_cycles(plan, 2 * factor_bytes(plan, x));
  if (packing >= router->least) return CUTENSOR_STATUS_SUCCESS;
  const double multiplying = route_cycles(&route);
  if (packing + multiplying >= router->least) return CUTENSOR_STATUS_SUCCESS;
  TRY(measure(router, &route, &packing));
  if (packing + multiplying >= router->least) return CUTENSOR_STATUS_SUCCESS;
  router->best = route, router->least = packing + multiplying, router->takes_small = false;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status choose(Router *router) {
  LaunchPlan *plan = router->plan;
  const Shapes *shapes = &router->shapes;
  const bool packs = has_warpgroups(plan->device) && plan->product->pair_count > 0 && !plan->is_dots;
  const bool splits = packs && !dtype_has_doubles(plan->product->expression.arithmetic);
  orient(plan, &(Route){.plan = plan, .splits = splits});
  TRY(shapes_arrange(plan, &router->shapes));
  router->best = (Route){.plan = plan, .shapes = shapes};
  const SmallChoice small = choose_small(plan);
  const double unpacked = route_cycles(&router->best);
  router->least = fmin(unpacked, small.cycles - PIPELINE_CYCLES);
  router->takes_small = router->least < unpacked;
  for (int factors = 1; packs && factors <= 3; factors++)
    TRY(try_packing(router, (Route){plan, shapes, false, {factors & 1, factors & 2}}));
  if (splits) TRY(try_packing(router, (Route){plan, shapes, true, {false, false}}));
  if (router->takes_small) return plan_small(plan, shapes, small.warps);
  TRY(measure(router, &router->best, &router->least));
  return plan_tiles(plan, &router->best, router->packing);
}

Status plan_matrices(LaunchPlan *plan) {
  Router router = {.plan = plan};
  const Status status = choose(&router);
  shapes_release(&router.shapes);
  for (int i = 0; i < COUNT_OF(router.packing); i++) packing_release(&router.packing[i]);
  return status;
}
