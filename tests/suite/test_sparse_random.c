/* Seeded random block-sparse contractions. */
#include <math.h>
#include <stdlib.h>

#include "suite/suite.h"

/* The operands that have a mode, as bits of A, B and D. */
enum {
  IN_A = 1,
  IN_B = 2,
  IN_D = 4,
  ROW = IN_A | IN_D,
  COLUMN = IN_B | IN_D,
  DEPTH = IN_A | IN_B,
  BATCH = 7
};
enum { MOST_MODES = 7, MOST_BLOCKS = 1500, TEXT_BYTES = 1024 };

typedef struct {
  int holders, sections;
  double extent;
} Mode;

/* How the products are shared among the rows, the columns and the depth. */
static const double proportions[][3] = {{1, 1, 1}, {1, 1, 1}, {3, 3, 2}, {3, 1, 1},
                                        {1, 3, 1}, {4, 1, 1}, {1, 1, 3}};

static int draw_modes(Random *random, Mode *mode) {
  static const int usual[] = {ROW, COLUMN, DEPTH}, rare[] = {BATCH, BATCH, IN_A, IN_B, IN_D};
  const double *proportion = RANDOM_PICK(random, proportions);
  const double products = options.wishes.scale * pow(4e6, 1 - pow(random_real(random, 0, 1), 3));
  const int count = random_chance(random, 0.1) ? random_int(random, 0, 2) : random_int(random, 3, MOST_MODES);
  double weight[MOST_MODES], of_holders[BATCH + 1] = {}, total = 0;
  for (int m = 0; m < count; m++) {
    mode[m].holders = m < 3 && count >= 3           ? usual[m]
                      : random_chance(random, 0.15) ? RANDOM_PICK(random, rare)
                                                    : RANDOM_PICK(random, usual);
    of_holders[mode[m].holders] += weight[m] = random_real(random, 0.1, 1);
  }
  for (int m = 0; m < count; m++) {
    const int holders = mode[m].holders;
    const double share = holders == ROW      ? proportion[0]
                         : holders == COLUMN ? proportion[1]
                         : holders == DEPTH  ? proportion[2]
                                             : 0.4;
    total += weight[m] *= share / of_holders[holders];
  }
  const int finest = random_chance(random, 0.2) ? MAX_CUTS : random_int(random, 1, 4);
  for (int m = 0, blocks = 1; m < count; m++) {
    mode[m].extent = pow(count < 3 ? sqrt(products) : products, weight[m] / total);
    mode[m].sections =
        random_int(random, 1, (int)fmax(1, fmin(fmin(finest, mode[m].extent), 8.0 * MOST_BLOCKS / blocks)));
    blocks *= mode[m].sections;
  }
  return count;
}

/* An input may repeat a short mode. */
static void append_labels(Random *random, const Mode *mode, int count, int holder, char *text) {
  char *labels = text + strlen(text);
  int rank = 0;
  for (int m = 0; m < count; m++) {
    const bool repeats = holder != IN_D && mode[m].extent < 12 && mode[m].sections < 4 &&
                         rank + count - m < MAX_SPARSE_RANK && random_chance(random, 0.03);
    for (int i = 0; mode[m].holders & holder && i <= repeats; i++, rank++) {
      const int at = random_int(random, 0, rank);
      labels[rank] = labels[at];
      labels[at] = (char)('a' + m);
    }
  }
}

static void draw_types(Random *random, Case *dense) {
  const Type output = dense->tensor[D].type;
  static const Compute computes[] = {COMPUTE_NULL, COMPUTE_NULL, COMPUTE_32F, COMPUTE_64F, COMPUTE_TF32};
  dense->compute = random_chance(random, 0.3) ? RANDOM_PICK(random, computes) : COMPUTE_NULL;
  for (TensorIndex x = A; x < D; x++) {
    if (random_chance(random, 0.05))
      dense->tensor[x].type = (Type)random_int(random, F16, is_complex(output) ? C64 : F64);
    if (random_chance(random, 0.3)) dense->tensor[x].unary = CUTENSOR_OP_CONJ;
    if (x == B) continue;
    const double chance = random_real(random, 0, 1);
    const Value any = {.re = random_real(random, -2, 2),
                       .im = is_complex(output) ? random_real(random, -2, 2) : 0};
    dense->scalar[x] = chance < (x == A ? 0.04 : 0.4) ? (Value){} : chance < 0.6 ? (Value){.re = 1} : any;
  }
}

static void exchange_first_and_last(Tensor *tensor) {
  const Tensor before = *tensor;
  const int last = tensor->rank - 1;
  tensor->label[0] = before.label[last], tensor->extent[0] = before.extent[last];
  tensor->label[last] = before.label[0], tensor->extent[last] = before.extent[0];
  tensor_pack(tensor, false);
}

static SparseCase draw_case(long number) {
  static const Type types[] = {F16, BF16, F32, F32, F64, F64, F64, C32, C32, C64, C64};
  Random random = {(uint64_t)options.seed << 32 | (uint64_t)number};
  Mode mode[MOST_MODES];
  const int count = draw_modes(&random, mode);
  char modes[TEXT_BYTES] = "", *cuts = nullptr;
  size_t length = 0;
  FILE *text = open_memstream(&cuts, &length);
  for (int m = 0; m < count; m++)
    for (int i = 0; i < mode[m].sections; i++) {
      const long extent = lround(fmax(1, mode[m].extent / mode[m].sections * random_real(&random, 0.3, 1.7)));
      if (i == 0) fprintf(text, "%s%c", m ? " " : "", 'a' + m);
      fprintf(text, "%c%ld", i ? '+' : '=', random_chance(&random, 0.02) ? 0 : extent);
    }
  fclose(text);
  for (int holder = IN_A; holder <= IN_D; holder *= 2) {
    snprintf(modes + strlen(modes), 3, "%s", holder == IN_B ? "," : holder == IN_D ? "->" : "");
    append_labels(&random, mode, count, holder, modes);
  }
  const Type type = options.wishes.type == ANY || is_integer(options.wishes.type)
                        ? RANDOM_PICK(&random, types)
                        : (Type)options.wishes.type;
  SparseCase problem = sparse_case_of(type, modes, cuts);
  free(cuts);

  Tensor *tensor = problem.dense.tensor;
  draw_types(&random, &problem.dense);
  problem.dense.seed = random_bits(&random);
  problem.strided = random_chance(&random, 0.5);
  tensor[C].in_place = tensor[C].type == type && random_chance(&random, 0.6);
  for (TensorIndex x = A; x < TENSOR_COUNT; x++) {
    problem.share[x] = random_chance(&random, 0.5) ? 1 : random_real(&random, 0.2, 1);
    if (x == C && tensor[C].in_place) continue;
    problem.whole[x] = random_chance(&random, 0.12);
    if (x == C && tensor[C].rank > 1 && random_chance(&random, 0.3)) exchange_first_and_last(&tensor[C]);
    if (x == D || tensor[x].rank == 0 || !random_chance(&random, 0.04)) continue;
    tensor[x].extent[random_int(&random, 0, tensor[x].rank - 1)] = 1;
    tensor_pack(&tensor[x], false);
  }
  return problem;
}

void assert_sparse_case_right(const SparseCase *problem) {
  SparseTrial trial;
  cutensorStatus_t status = sparse_trial_begin(&trial, handle, problem);
  char *description = trial.plan ? plan_description(trial.plan) : nullptr;
  bool right = !problem->kernels || !description || strstr(description, problem->kernels);
  if (!right) printf("The plan should have \"%s\"\n", problem->kernels);
  for (int run = 0; run < options.runs && right && !status; run++) {
    status = sparse_trial_reset(&trial);
    if (!status) status = sparse_trial_execute(&trial, nullptr);
    right = status || sparse_trial_verify(&trial);
  }
  if (status || !right || options.verbose) {
    sparse_case_print(stdout, problem);
    puts(description ? description : "");
  }
  free(description);
  sparse_trial_end(&trial);
  assert_success(status);
  assert_true(right);
}

static void random_products_match_their_dense_forms(void **) {
  const double deadline = seconds_now() + options.seconds;
  long number = options.first;
  for (; number < options.first + (options.count + 2) / 3 && seconds_now() < deadline; number++) {
    const SparseCase problem = draw_case(number);
    if (options.verbose)
      printf("%s sparse-random --seed %ld --first %ld --count 1\n", options.program, options.seed, number);
    assert_sparse_case_right(&problem);
  }
  print_message("%ld problems passed\n", number - options.first);
}

int run_sparse_random(void) {
  const struct CMUnitTest sparse_random[] = {cmocka_unit_test(random_products_match_their_dense_forms)};
  return cmocka_run_group_tests(sparse_random, nullptr, nullptr);
}
