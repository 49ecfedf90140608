#include "mg/shards.h"

#include <stdlib.h>

enum { MOST_REPLICAS = 2, MOST_BLOCKED_MODES = 3, MOST_PADDED_MODES = 3 };

static int64_t local_blocks(const Shards *shards, int i) {
  int64_t cycle = shards->block[i] * shards->ways[i];
  return (shards->tensor.extent[i] + cycle - 1) / cycle;
}

static void choose_blocks(Shards *shards, Random *random) {
  const Tensor *tensor = &shards->tensor;
  for (int i = 0; i < tensor->rank; i++) {
    shards->block[i] = tensor->extent[i] ? tensor->extent[i] : 1;
    shards->ways[i] = 1;
  }
  shards->grid = 1;
  for (int n = tensor->rank ? random_int(random, 0, MOST_BLOCKED_MODES) : 0; n > 0; n--) {
    int i = random_int(random, 0, tensor->rank - 1), ways = random_int(random, 1, 3);
    /* Powers of two often match another tensor's. */
    shards->block[i] = random_chance(random, 0.6) ? 1 << random_int(random, 0, 3)
                                                  : random_int(random, 1, (int)tensor->extent[i] + 1);
    if (shards->grid * ways * MOST_REPLICAS > MOST_SHARDS) continue;
    shards->ways[i] *= ways;
    shards->grid *= ways;
  }
}

typedef enum { BOTH_NULL, BLOCK_STRIDE_NULL, ELEMENT_STRIDE_NULL, BOTH_GIVEN } Strides;

/* Gives a run of that many steps a stride, perhaps reversed or with a gap after it. */
static int64_t take_room(Shards *shards, int64_t steps, bool plain, Random *random) {
  int64_t stride = shards->elements;
  bool odd =
      !plain && random_chance(random, 0.2 * MOST_PADDED_MODES / (shards->tensor.rank + MOST_PADDED_MODES));
  shards->elements *= steps;
  if (odd && steps > 0 && random_chance(random, 0.5)) {
    shards->origin += (steps - 1) * stride;
    return -stride;
  }
  shards->elements += odd;
  return stride;
}

static void choose_strides(Shards *shards, Strides strides, Random *random) {
  const Tensor *tensor = &shards->tensor;
  bool dense = strides == BOTH_NULL || strides == ELEMENT_STRIDE_NULL, apart = strides >= ELEMENT_STRIDE_NULL;
  int start = dense || tensor->rank == 0 ? 0 : random_int(random, 0, tensor->rank - 1);
  shards->elements = 1;
  for (int n = 0; n < tensor->rank; n++) {
    int i = (start + n) % tensor->rank;
    int64_t room = shards->ways[i] == 1 ? tensor->extent[i] : local_blocks(shards, i) * shards->block[i];
    shards->element_stride[i] = take_room(shards, apart ? shards->block[i] : room, dense, random);
    shards->block_stride[i] = shards->block[i] * shards->element_stride[i];
  }
  for (int i = 0; apart && i < tensor->rank; i++)
    shards->block_stride[i] = take_room(shards, local_blocks(shards, i), false, random);
}

void shards_create(Shards *shards, const Machine *machine, const Tensor *tensor, bool may_replicate,
                   Random *random) {
  *shards = (Shards){.tensor = *tensor};
  choose_blocks(shards, random);
  Strides strides = (Strides)random_int(random, BOTH_NULL, BOTH_GIVEN);
  choose_strides(shards, strides, random);
  shards->count = shards->grid * (may_replicate && random_chance(random, 0.2) ? MOST_REPLICAS : 1);
  int host = random_chance(random, 0.35) ? -random_int(random, 1, 2) : 0,
      bytes = type_facts[tensor->type].bytes;
  for (int i = 0; i < shards->count; i++) {
    shards->device[i] = host ? host : machine->ordinal[random_int(random, 0, machine->count - 1)];
    shards->memory[i] = memory_allocate(shards->device[i], (size_t)(shards->elements * bytes));
    shards->pointer[i] =
        tensor_elements(tensor) ? shards->memory[i].pointer + shards->origin * bytes : nullptr;
  }
  assert_success(cutensorMgCreateTensorDescriptor(
      machine->handle, &shards->desc, (uint32_t)tensor->rank, tensor->extent,
      strides == BLOCK_STRIDE_NULL || strides == BOTH_GIVEN ? shards->element_stride : nullptr, shards->block,
      strides >= ELEMENT_STRIDE_NULL ? shards->block_stride : nullptr,
      shards->grid > 1 ? shards->ways : nullptr, (uint32_t)shards->count, shards->device,
      type_facts[tensor->type].public_type));
}

void shards_destroy(Shards *shards) {
  assert_success(cutensorMgDestroyTensorDescriptor(shards->desc));
  for (int i = 0; i < shards->count; i++) memory_free(&shards->memory[i]);
}

static size_t shard_bytes(const Shards *shards) { return shards->memory[0].bytes; }

/* Copies every element between the whole tensor and the images of one replica's shards, laid end to end. */
static void exchange(const Shards *shards, char *images, char *whole, bool to_whole) {
  const Tensor *tensor = &shards->tensor;
  int bytes = type_facts[tensor->type].bytes;
  for (int64_t element = 0, count = tensor_elements(tensor); element < count; element++) {
    int64_t rest = element, in_whole = 0, in_shard = shards->origin, shard = 0, shard_step = 1;
    for (int i = 0; i < tensor->rank; shard_step *= shards->ways[i], rest /= tensor->extent[i++]) {
      int64_t index = rest % tensor->extent[i], block = index / shards->block[i];
      in_whole += index * tensor->stride[i];
      shard += block % shards->ways[i] * shard_step;
      in_shard += block / shards->ways[i] * shards->block_stride[i] +
                  index % shards->block[i] * shards->element_stride[i];
    }
    char *piece = images + (shard * shards->elements + in_shard) * bytes;
    memcpy(to_whole ? whole + in_whole * bytes : piece, to_whole ? piece : whole + in_whole * bytes,
           (size_t)bytes);
  }
}

static char *images_of(const Shards *shards, const char *whole) {
  char *images =
      memset(allocate(shards->grid, shard_bytes(shards)), POISON, (size_t)shards->grid * shard_bytes(shards));
  exchange(shards, images, (char *)whole, false);
  return images;
}

void shards_fill(const Shards *shards, const char *whole) {
  char *images = images_of(shards, whole);
  for (int i = 0; i < shards->count; i++)
    memory_write(&shards->memory[i], images + (size_t)(i % shards->grid) * shard_bytes(shards));
  free(images);
}

bool shards_hold(const Shards *shards, const char *whole) {
  char *images = images_of(shards, whole), *got = allocate(1, shard_bytes(shards));
  bool same = true;
  for (int i = 0; i < shards->count && same; i++) {
    memory_read(&shards->memory[i], got);
    same = memcmp(got, images + (size_t)(i % shards->grid) * shard_bytes(shards), shard_bytes(shards)) == 0;
  }
  free(images);
  free(got);
  return same;
}

void shards_collect(const Shards *shards, char *whole) {
  char *images = allocate(shards->grid, shard_bytes(shards));
  for (int i = 0; i < shards->grid; i++)
    memory_read(&shards->memory[i], images + (size_t)i * shard_bytes(shards));
  exchange(shards, images, whole, true);
  free(images);
}
