/* Random shapes, drawn from the families that the fast kernels are for. */
#include <math.h>

#include "suite/generate.h"

enum { MAX_ELEMENTS = 1 << 18, MAX_WORK = 1 << 25, MAX_MODES = 48 };

/* The tensors that have a mode. */
enum { IN_A = 1 << A, IN_B = 1 << B, IN_D = 1 << D };
enum { M = IN_A | IN_D, N = IN_B | IN_D, K = IN_A | IN_B, BATCH = IN_A | IN_B | IN_D };

typedef enum {
  EXTENTS_ANY,     /* often just under, at or over a tile's edge */
  EXTENTS_ALIGNED, /* multiples of 8 */
  EXTENTS_QUBITS   /* all 2 */
} Extents;

/* Up to `modes` modes, whose extents multiply to between `least` and `most`. */
typedef struct {
  int owners, least, most, modes;
} Group;

typedef struct {
  int weight;
  Extents extents;
  bool first_group_leads; /* it is at stride 1 in every tensor that has it */
  Group groups[7];
} Family;

static const Family contractions[] = {
    {5, EXTENTS_ANY, false, {{M, 20, 400, 3}, {N, 20, 400, 3}, {K, 8, 400, 3}}},
    {4, EXTENTS_ALIGNED, false, {{M, 32, 512, 2}, {N, 32, 512, 2}, {K, 16, 512, 2}}},
    {2, EXTENTS_ANY, false, {{M, 8, 150, 2}, {N, 8, 150, 2}, {K, 4, 100, 2}, {BATCH, 2, 12, 2}}},
    {1, EXTENTS_ALIGNED, false, {{M, 16, 256, 1}, {N, 16, 256, 1}, {K, 16, 128, 1}, {BATCH, 2, 8, 1}}},
    /* A big tensor and a small one, in either order. */
    {3, EXTENTS_ANY, false, {{M, 500, 30000, 5}, {N, 2, 80, 2}, {K, 2, 80, 2}}},
    {1, EXTENTS_ANY, false, {{N, 500, 30000, 4}, {M, 2, 40, 2}, {K, 2, 40, 2}, {BATCH, 1, 4, 1}}},
    {2, EXTENTS_ALIGNED, false, {{M, 500, 16000, 3}, {N, 8, 80, 1}, {K, 8, 80, 1}}},
    {4, EXTENTS_QUBITS, false, {{M, 32, 32768, 0}, {N, 2, 128, 0}, {K, 1, 128, 0}, {BATCH, 1, 3, 0}}},
    /* Long sums, matrix-vector and dot products. */
    {2, EXTENTS_ANY, false, {{M, 2, 70, 2}, {N, 2, 70, 2}, {K, 1000, 100000, 3}}},
    {2, EXTENTS_ANY, false, {{M, 1, 2000, 3}, {K, 2, 20000, 3}, {BATCH, 1, 4, 1}}},
    {1, EXTENTS_ANY, false, {{BATCH, 1, 3000, 2}, {K, 2, 100000, 3}}},
    {2, EXTENTS_ANY, true, {{BATCH, 2, 600, 2}, {M, 1, 40, 2}, {N, 1, 40, 2}, {K, 1, 40, 2}}},
    {1, EXTENTS_ANY, false, {{M, 1, 600, 3}, {N, 1, 600, 3}, {BATCH, 1, 8, 1}}},
    {4,
     EXTENTS_ANY,
     false,
     {{M, 1, 12, 2},
      {N, 1, 12, 2},
      {K, 1, 12, 2},
      {BATCH, 1, 3, 1},
      {IN_A, 1, 3, 1},
      {IN_B, 1, 3, 1},
      {IN_D, 1, 3, 1}}},
    {},
};

static const Family heavy_contractions[] = {
    {3, EXTENTS_ANY, false, {{M, 140, 420, 2}, {N, 140, 420, 2}, {K, 140, 500, 2}}},
    {4, EXTENTS_ALIGNED, false, {{M, 140, 420, 2}, {N, 140, 420, 2}, {K, 140, 500, 2}}},
    {1, EXTENTS_ANY, false, {{M, 110, 260, 3}, {N, 110, 260, 3}, {K, 110, 260, 3}, {BATCH, 2, 3, 1}}},
    {1, EXTENTS_ALIGNED, false, {{M, 110, 260, 1}, {N, 110, 260, 1}, {K, 110, 260, 1}, {BATCH, 2, 3, 1}}},
    {1, EXTENTS_ALIGNED, false, {{M, 64, 130, 1}, {N, 64, 130, 1}, {K, 1000, 4000, 2}}},
    {1, EXTENTS_QUBITS, false, {{M, 128, 512, 0}, {N, 128, 512, 0}, {K, 128, 512, 0}}},
    {},
};

static const Family reductions[] = {
    {4, EXTENTS_ANY, false, {{M, 2, 2000, 3}, {IN_A, 2, 2000, 3}}},
    {2, EXTENTS_ALIGNED, false, {{M, 8, 2000, 2}, {IN_A, 8, 2000, 2}}},
    {3, EXTENTS_ANY, false, {{M, 1, 12, 2}, {IN_A, 1000, 250000, 3}}},
    {2, EXTENTS_ANY, false, {{M, 1000, 100000, 4}, {IN_A, 2, 16, 2}}},
    {2, EXTENTS_QUBITS, false, {{M, 1, 4096, 0}, {IN_A, 1, 4096, 0}}},
    {2, EXTENTS_ANY, false, {{M, 1, 30, 3}, {IN_A, 1, 30, 3}, {IN_D, 1, 3, 1}}},
    {},
};

static const Family maps[] = {
    {5, EXTENTS_ANY, false, {{BATCH, 1000, 250000, 6}}},
    {3, EXTENTS_ALIGNED, false, {{BATCH, 1000, 250000, 3}}},
    {2, EXTENTS_ANY, true, {{BATCH, 2, 64, 1}, {BATCH, 100, 10000, 4}}},
    {2, EXTENTS_QUBITS, false, {{BATCH, 16, 200000, 0}}},
    {2, EXTENTS_ANY, false, {{BATCH, 1, 200, 2}, {M, 1, 100, 2}, {N, 1, 100, 2}}},
    {2, EXTENTS_ANY, false, {{BATCH, 1, 60, 4}, {IN_D, 1, 3, 1}}},
    {},
};

typedef struct {
  int owners, group;
  int64_t extent;
} Mode;

typedef struct {
  const Family *family;
  int count;
  Mode mode[MAX_MODES];
} Shape;

static const Family *pick_family(Random *random, Kind kind, Style style) {
  const Family *family = kind == CONTRACTION ? contractions : kind == REDUCTION ? reductions : maps;
  if (style == STYLE_HEAVY) family = heavy_contractions;
  int total = 0;
  for (const Family *each = family; each->weight; each++) {
    total += each->weight;
    if (random_chance(random, (double)each->weight / total)) family = each;
  }
  return family;
}

static int64_t extent_near(Random *random, Extents extents, double size) {
  if (extents == EXTENTS_QUBITS) return 2;
  bool aligned = extents == EXTENTS_ALIGNED;
  if (!aligned && (size < 6 || random_chance(random, 0.5))) return llround(fmax(size, 1));
  int64_t tile = 8 << random_int(random, 0, 4);
  while (tile > 8 && (double)tile > size) tile /= 2;
  return tile * llround(fmax(size / (double)tile, 1)) + (aligned ? 0 : random_int(random, -1, 1));
}

/* Sizes that are meant to be small stay so. */
static double stretched_bits(int size, double stretch) { return log2(size > 100 ? size * stretch : size); }

static void add_group(Random *random, Shape *shape, int index, double stretch) {
  const Group *group = &shape->family->groups[index];
  Extents extents = shape->family->extents;
  double bits =
      random_real(random, stretched_bits(group->least, stretch), stretched_bits(group->most, stretch));
  int modes = extents == EXTENTS_QUBITS ? (int)lround(bits) : random_int(random, bits >= 0.5, group->modes);
  for (; modes > 0 && shape->count < MAX_MODES; modes--) {
    double share = modes == 1 ? bits : bits / modes * random_real(random, 0.4, 1.6);
    int64_t extent = extent_near(random, extents, exp2(share));
    shape->mode[shape->count++] = (Mode){group->owners, index, extent};
    bits -= log2((double)extent);
  }
}

static double volume(const Shape *shape, int owners) {
  double product = 1;
  for (int i = 0; i < shape->count; i++)
    if (shape->mode[i].owners & owners) product *= (double)shape->mode[i].extent;
  return product;
}

static void shrink_to_fit(Random *random, Shape *shape, double scale) {
  if (shape->count < 1) return;
  while (volume(shape, BATCH) > fmax(MAX_WORK * scale * sqrt(scale), 1) ||
         fmax(volume(shape, IN_D), fmax(volume(shape, IN_A), volume(shape, IN_B))) >
             fmax(MAX_ELEMENTS * scale, 1)) {
    Mode *mode = &shape->mode[random_int(random, 0, shape->count - 1)];
    if (mode->extent >= 32)
      mode->extent = extent_near(random, shape->family->extents, (double)mode->extent / 2);
    else if (random_chance(random, 0.1))
      mode->extent = (mode->extent + 1) / 2;
  }
}

static void add_axis(Tensor *tensor, int place, int32_t label, int64_t extent) {
  for (int i = tensor->rank++; i > place; i--) {
    tensor->label[i] = tensor->label[i - 1];
    tensor->extent[i] = tensor->extent[i - 1];
  }
  tensor->label[place] = label;
  tensor->extent[place] = extent;
}

/* Either each group stays together and in order, as in a plain matrix, or the modes are shuffled. */
static void arrange(Random *random, const Shape *shape, int owners, bool shuffled, Tensor *tensor) {
  static const char labels[MAX_MODES + 1] = "abcdefghijklmnopqrstuvwxyzEFGHIJKLMNOPQRSTUVWXYZ";
  int leading = 0, place = 0, group = -1;
  for (int i = 0; i < shape->count; i++) {
    const Mode *mode = &shape->mode[i];
    if (!(mode->owners & owners)) continue;
    if (shape->family->first_group_leads && mode->group == 0)
      place = leading++;
    else if (shuffled)
      place = random_int(random, leading, tensor->rank);
    else if (mode->group != group)
      place = random_chance(random, 0.5) ? leading : tensor->rank;
    group = mode->group;
    add_axis(tensor, place++, labels[i], mode->extent);
  }
}

/* A diagonal, or extent 1 against n. */
static void vary_input(Random *random, double oddity, Tensor *tensor) {
  if (tensor->rank == 0) return;
  int axis = random_int(random, 0, tensor->rank - 1);
  if (random_chance(random, oddity / 4))
    tensor->extent[axis] = 1;
  else if (tensor->extent[axis] <= 6 && random_chance(random, oddity / 2))
    add_axis(tensor, random_int(random, 0, tensor->rank), tensor->label[axis], tensor->extent[axis]);
}

void generate_shape(Random *random, const Wishes *wishes, double oddity, Case *problem) {
  double scale = wishes->scale;
  Shape shape = {.family = pick_family(random, problem->kind, wishes->style)};
  const Group *groups = shape.family->groups;
  for (int i = 0; i < COUNT_OF(shape.family->groups) && groups[i].owners; i++)
    add_group(random, &shape, i, sqrt(fmax(scale, 1)));
  shrink_to_fit(random, &shape, scale);
  if (shape.count > 0 && random_chance(random, oddity / 6))
    shape.mode[random_int(random, 0, shape.count - 1)].extent = 0;

  problem->few_rows = problem->kind == CONTRACTION && volume(&shape, BATCH) > MAX_WORK;

  bool shuffled = random_chance(random, problem->kind == CONTRACTION ? 0.6 : 0.9);
  Tensor *tensor = problem->tensor;
  for (TensorIndex i = A; i <= D; i++)
    if (i != C && case_has(problem, i)) arrange(random, &shape, 1 << i, shuffled, &tensor[i]);
  bool own_order = random_chance(random, case_folds(problem) ? oddity : 0.3);
  if (own_order)
    arrange(random, &shape, IN_D, true, &tensor[C]);
  else
    tensor[C] = tensor[D];
  for (TensorIndex i = A; i < (own_order ? D : C); i++) vary_input(random, oddity, &tensor[i]);
}
