#include "mp/part.h"

#include <stdlib.h>

static int choose_ranks(Part *part, int32_t ranks[], Random *random) {
  const Tensor *tensor = &part->tensor;
  for (int i = 0; i < tensor->rank; i++) part->ways[i] = 1;
  part->grid = 1;
  for (int n = tensor->rank ? random_int(random, 0, 4) : 0; n > 0; n--) {
    int i = random_int(random, 0, tensor->rank - 1), ways = random_int(random, 1, world.size / part->grid);
    if (random_chance(random, 0.4))
      part->block[i] = random_chance(random, 0.5) ? 1 << random_int(random, 0, 3)
                                                  : random_int(random, 1, (int)tensor->extent[i] + 1);
    part->ways[i] *= ways;
    part->grid *= ways;
  }
  int count = part->grid * random_int(random, 1, world.size / part->grid);
  bool shuffles = random_chance(random, 0.4);
  for (int i = 0; i < world.size; i++) {
    int other = shuffles ? random_int(random, 0, i) : i;
    ranks[i] = ranks[other];
    ranks[other] = i;
  }
  part->shard = -1;
  for (int i = 0; i < count; i++)
    if (ranks[i] == world.rank) part->shard = i;
  return count;
}

static void list_indices(Part *part, int i, int64_t coordinate) {
  int64_t extent = part->tensor.extent[i], ways = part->ways[i], base = extent / ways, rest = extent % ways;
  int64_t first = coordinate * base + (coordinate < rest ? coordinate : rest),
          end = first + base + (coordinate < rest);
  part->global[i] = allocate(extent, sizeof(int64_t));
  part->offset[i] = allocate(extent, sizeof(int64_t));
  for (int64_t index = 0; index < extent && part->shard >= 0; index++)
    if (part->block[i] ? index / part->block[i] % ways == coordinate : index >= first && index < end)
      part->global[i][part->count[i]++] = index;
}

typedef enum { COMPACT, ROTATED, BLOCKS_APART } Storage;

/* Gives that many steps a stride, perhaps reversed or with a gap after it. */
static int64_t next_stride(Part *part, int64_t *room, int64_t steps, Storage storage, Random *random) {
  int64_t stride = *room, oddity = storage == COMPACT ? -1 : random_int(random, 0, part->tensor.rank + 3);
  if (steps == 0) return stride;
  *room = *room * steps + (oddity == 0);
  if (oddity != 1) return stride;
  part->origin += (steps - 1) * stride;
  return -stride;
}

void part_create(Part *part, const Tensor *tensor, Random *random) {
  *part = (Part){.tensor = *tensor, .elements = 1};
  int32_t ranks[MOST_RANKS] = {};
  int count = choose_ranks(part, ranks, random), rank = tensor->rank;
  for (int64_t i = 0, rest = part->shard; i < rank; rest /= part->ways[i++])
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): choose_ranks gives each mode a way at least */
    list_indices(part, (int)i, rest % part->ways[i]);
  /* Each rank stores its part in its own way. */
  Random own = {random_bits(random) + (uint64_t)world.rank};
  Storage storage = (Storage)random_int(&own, COMPACT, BLOCKS_APART);
  int64_t room = 1, block[MAX_RANK] = {}, element_stride[MAX_RANK] = {}, block_stride[MAX_RANK] = {};
  for (int n = 0, start = storage == COMPACT ? 0 : random_int(&own, 0, rank); n < rank; n++) {
    int i = (start + n) % rank;
    block[i] = part->block[i] && part->block[i] < part->count[i] ? part->block[i] : part->count[i];
    element_stride[i] =
        next_stride(part, &room, storage == BLOCKS_APART ? block[i] : part->count[i], storage, &own);
  }
  for (int i = 0; i < rank; i++) {
    part->elements *= part->count[i];
    if (part->count[i] == 0) continue;
    block_stride[i] = storage == BLOCKS_APART
                          ? next_stride(part, &room, (part->count[i] - 1) / block[i] + 1, storage, &own)
                          : block[i] * element_stride[i];
    for (int64_t l = 0; l < part->count[i]; l++)
      part->offset[i][l] = l / block[i] * block_stride[i] + l % block[i] * element_stride[i];
  }
  if (part->shard < 0) part->elements = 0;
  int bytes = type_facts[tensor->type].bytes;
  part->bytes = part->elements ? room * bytes : 0;
  assert_success(ricciAllocate(world.memory, (size_t)part->bytes, &part->memory));
  if (part->elements) part->pointer = (char *)part->memory + part->origin * bytes;
  assert_success(cutensorMpCreateTensorDescriptor(
      world.mp, &part->desc, (uint32_t)rank, tensor->extent, storage == COMPACT ? nullptr : element_stride,
      part->block, storage == BLOCKS_APART ? block_stride : nullptr, part->ways, (uint32_t)count, ranks,
      type_facts[tensor->type].public_type));
  uint64_t span = 0;
  assert_success(cutensorMpTensorDescriptorGetAttribute(
      world.mp, part->desc, CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_STORAGE_SIZE, &span, sizeof span));
  assert_in_range(span, part->elements * bytes, part->bytes);
}

void part_destroy(Part *part) {
  assert_success(cutensorMpDestroyTensorDescriptor(part->desc));
  assert_success(ricciFree(world.memory, part->memory));
  for (int i = 0; i < part->tensor.rank; i++) {
    free(part->global[i]);
    free(part->offset[i]);
  }
}

/* Copies each element between the part's image and a whole tensor that lies as `shape` says. */
static void transfer(const Part *part, char *image, const Tensor *shape, char *whole, bool to_whole) {
  int bytes = type_facts[shape->type].bytes;
  for (int64_t element = 0; element < part->elements; element++) {
    char *there = whole, *here = image + part->origin * bytes;
    for (int64_t i = 0, rest = element; i < shape->rank; rest /= part->count[i++]) {
      there += part->global[i][rest % part->count[i]] * shape->stride[i] * bytes;
      here += part->offset[i][rest % part->count[i]] * bytes;
    }
    memcpy(to_whole ? there : here, to_whole ? here : there, (size_t)bytes);
  }
}

static char *wanted_image(const Part *part, const char *whole) {
  char *image = memset(allocate(part->bytes, 1), POISON, (size_t)part->bytes);
  if (whole) transfer(part, image, &part->tensor, (char *)whole, false);
  return image;
}

static char *actual_image(const Part *part) {
  char *image = allocate(part->bytes, 1);
  assert_success(ricciCopy(world.memory, image, part->memory, (size_t)part->bytes));
  return image;
}

void part_fill(const Part *part, const char *whole) {
  char *image = wanted_image(part, whole);
  assert_success(ricciCopy(world.memory, part->memory, image, (size_t)part->bytes));
  free(image);
}

bool part_holds(const Part *part, const char *whole) {
  char *wanted = wanted_image(part, whole), *actual = actual_image(part);
  bool same = memcmp(wanted, actual, (size_t)part->bytes) == 0;
  free(wanted);
  free(actual);
  return same;
}

void part_collect(const Part *part, char *whole) {
  Tensor dense = part->tensor;
  tensor_pack(&dense, false);
  int64_t count = tensor_elements(&dense), bytes = type_facts[dense.type].bytes,
          *offsets = tensor_offsets(&part->tensor);
  char *image = actual_image(part), *all = allocate(count, (size_t)bytes);
  if (part->shard < part->grid) transfer(part, image, &dense, all, true);
  MPI_Allreduce(MPI_IN_PLACE, all, (int)(count * bytes), MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
  for (int64_t i = 0; i < count; i++) memcpy(whole + offsets[i] * bytes, all + i * bytes, (size_t)bytes);
  transfer(part, image, &part->tensor, whole, true);
  free(offsets);
  free(image);
  free(all);
}
