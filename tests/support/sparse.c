#include "support/sparse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/call.h"

SparseCase sparse_case_of(Type type, const char *modes, const char *cuts) {
  SparseCase problem = {.share = {1, 1, 1, 1}};
  char extents[512] = "";
  for (const char *next = cuts; *next; next += *next == ' ') {
    const char letter = *next++;
    Cuts *cut = &problem.cuts[letter - 'a'];
    long total = 0;
    for (char *end = nullptr; *next == '=' || *next == '+'; next = end)
      total += cut->extent[cut->count++] = strtol(next + 1, &end, 10);
    snprintf(extents + strlen(extents), sizeof extents - strlen(extents), "%s%c=%ld", *extents ? " " : "",
             letter, total);
  }
  problem.dense = case_of(CONTRACTION, type, modes, extents);
  return problem;
}

void sparse_case_print(FILE *file, const SparseCase *problem) {
  case_print(file, &problem->dense);
  for (int m = 0; m < COUNT_OF(problem->cuts); m++)
    for (uint32_t i = 0; i < problem->cuts[m].count; i++) {
      if (i == 0) fprintf(file, " %c", 'a' + m);
      fprintf(file, "%c%ld", i ? '+' : '=', (long)problem->cuts[m].extent[i]);
    }
  for (TensorIndex x = A; x < TENSOR_COUNT; x++)
    fprintf(file, "; %c %s %.2f", "ABCD"[x], problem->whole[x] ? "dense" : "blocks", problem->share[x]);
  fprintf(file, "%s\n", problem->strided ? "; strided" : "");
}

/* An input's mode may have extent 1 and be broadcast. */
static Cuts cuts_of(const SparseCase *problem, TensorIndex x, int axis) {
  const Tensor *tensor = &problem->dense.tensor[x];
  const Cuts *cuts = &problem->cuts[tensor->label[axis] - 'a'];
  int64_t total = 0;
  for (uint32_t i = 0; i < cuts->count; i++) total += cuts->extent[i];
  return problem->whole[x] || total != tensor->extent[axis] ? (Cuts){1, {tensor->extent[axis]}} : *cuts;
}

static bool is_in_place(const SparseCase *problem, TensorIndex x) {
  return x == C && problem->dense.tensor[C].in_place;
}

/* Sets the block's strides and origin, and gives the first element after it. */
static int64_t lay_out(Block *block, const int *order, bool strided, Random *random, int64_t start) {
  Tensor *layout = &block->layout;
  int64_t span = 1;
  block->origin = start;
  for (int i = 0; i < layout->rank; i++) {
    const int axis = strided ? order[i] : i;
    const bool backwards = strided && random_chance(random, 0.1) && layout->extent[axis] > 0;
    layout->stride[axis] = backwards ? -span : span;
    if (backwards) block->origin += span * (layout->extent[axis] - 1);
    span = span * (layout->extent[axis] ? layout->extent[axis] : 1) + (strided && random_chance(random, 0.2));
  }
  return start + span + random_int(random, 0, 2);
}

static void shuffle(int *values, int count, Random *random) {
  for (int i = 0; i < count; i++) {
    const int j = random_int(random, 0, i);
    values[i] = values[j];
    values[j] = i;
  }
}

/* Picks the blocks, in any order, and gives the elements that they span. */
static int64_t choose_blocks(const SparseCase *problem, TensorIndex x, Random *random, Blocks *blocks) {
  const Tensor *tensor = &problem->dense.tensor[x];
  int total = 1, order[MAX_SPARSE_RANK] = {};
  for (int i = 0; i < tensor->rank; i++) total *= (int)cuts_of(problem, x, i).count;
  int *places = allocate(total, sizeof *places);
  shuffle(places, total, random);
  shuffle(order, tensor->rank, random);
  blocks->block = allocate(total, sizeof *blocks->block);
  blocks->coordinates = allocate((int64_t)total * tensor->rank, sizeof *blocks->coordinates);
  int64_t end = 0;
  for (int p = 0; p < total; p++) {
    if (!problem->whole[x] && !random_chance(random, problem->share[x])) continue;
    Block *block = &blocks->block[blocks->count];
    block->layout.rank = tensor->rank;
    for (int i = 0, rest = places[p]; i < tensor->rank; i++) {
      const Cuts cuts = cuts_of(problem, x, i);
      const int section = blocks->coordinates[blocks->count * tensor->rank + i] = rest % (int)cuts.count;
      rest /= (int)cuts.count;
      block->layout.extent[i] = cuts.extent[section];
      for (int j = 0; j < section; j++) block->layout.label[i] += (int32_t)cuts.extent[j];
    }
    if (random_chance(random, 0.1)) shuffle(order, tensor->rank, random);
    end = lay_out(block, order, problem->strided, random, end);
    blocks->count++;
  }
  free(places);
  return end;
}

/* Where each element of a block lies: in the buffer's image in bytes, and in the dense tensor in elements. */
typedef struct {
  int64_t count, *image, *dense;
} Places;

static Places places_of(const Blocks *blocks, const Block *block, const Tensor *dense) {
  Tensor within = block->layout;
  int64_t first = 0;
  for (int i = 0; i < dense->rank; i++)
    first += block->layout.label[i] * (within.stride[i] = dense->stride[i]);
  Places places = {tensor_elements(&within), tensor_offsets(&block->layout), tensor_offsets(&within)};
  for (int64_t i = 0; i < places.count; i++) {
    places.image[i] =
        blocks->buffer.origin + (block->origin + places.image[i]) * type_facts[dense->type].bytes;
    places.dense[i] += first;
  }
  return places;
}

static void places_release(Places places) {
  free(places.image);
  free(places.dense);
}

static Value draw_value(const SparseCase *problem, TensorIndex x, Random *random) {
  const double least = problem->dense.data == DATA_POSITIVE ? 0 : -1;
  const double scale = ldexp(1, problem->exponent[x]);
  Value value = {.re = scale * random_real(random, least, 1), .im = scale * random_real(random, least, 1)};
  if (problem->dense.data == DATA_WIDE) {
    const int exponent = random_int(random, -30, 30);
    value.re = ldexp(value.re, exponent), value.im = ldexp(value.im, exponent);
  }
  if (problem->dense.data == DATA_NOT_FINITE && random_chance(random, 0.002))
    value.re = random_chance(random, 0.5) ? INFINITY : NAN;
  return value;
}

static cutensorStatus_t make_operand(SparseTrial *trial, TensorIndex x, Random *random) {
  const SparseCase *problem = &trial->problem;
  const Tensor *dense = &problem->dense.tensor[x];
  const size_t bytes = (size_t)type_facts[dense->type].bytes;
  const bool has_values =
      x == D ? is_in_place(problem, C) && case_reads(&problem->dense, C) : case_reads(&problem->dense, x);
  Blocks *blocks = &trial->operand[x];
  const Tensor arena = {dense->type, .rank = 1, .extent = {choose_blocks(problem, x, random, blocks)},
                        .stride = {1}};
  TRY(buffer_create(trial->handle, &arena, true, &blocks->buffer));
  blocks->dense = allocate(tensor_elements(dense), bytes);
  blocks->pointers = (void **)allocate(blocks->count, sizeof(void *));
  for (int64_t b = 0; b < blocks->count; b++) {
    const Places places = places_of(blocks, &blocks->block[b], dense);
    if (places.count) blocks->pointers[b] = blocks->buffer.device + places.image[0];
    for (int64_t i = 0; has_values && i < places.count; i++) {
      char *element = blocks->buffer.host + places.image[i];
      value_store(dense->type, element, draw_value(problem, x, random));
      memcpy(blocks->dense + (size_t)places.dense[i] * bytes, element, bytes);
    }
    places_release(places);
  }
  return buffer_upload(&blocks->buffer, blocks->buffer.host);
}

static cutensorStatus_t describe(const SparseTrial *trial, TensorIndex x,
                                 cutensorBlockSparseTensorDescriptor_t *desc) {
  const SparseCase *problem = &trial->problem;
  const Blocks *blocks = &trial->operand[x];
  const int rank = problem->dense.tensor[x].rank;
  const cudaDataType_t type = type_facts[problem->dense.tensor[x].type].public_type;
  if (problem->whole[x])
    return cutensorCreateTensorDescriptor(trial->handle, (cutensorTensorDescriptor_t *)desc, (uint32_t)rank,
                                          blocks->block->layout.extent, blocks->block->layout.stride, type,
                                          0);
  uint32_t counts[MAX_SPARSE_RANK];
  int64_t extents[MAX_SPARSE_RANK * MAX_CUTS], *strides = allocate(blocks->count * rank, sizeof *strides);
  for (int i = 0, next = 0; i < rank; i++) {
    const Cuts cuts = cuts_of(problem, x, i);
    counts[i] = cuts.count;
    for (uint32_t j = 0; j < cuts.count; j++) extents[next++] = cuts.extent[j];
    for (int64_t b = 0; b < blocks->count; b++) strides[b * rank + i] = blocks->block[b].layout.stride[i];
  }
  const cutensorStatus_t status = cutensorCreateBlockSparseTensorDescriptor(
      trial->handle, desc, (uint32_t)rank, (uint64_t)blocks->count, counts, extents, blocks->coordinates,
      problem->strided ? strides : nullptr, type);
  free(strides);
  return status;
}

cutensorStatus_t sparse_trial_describe(const SparseTrial *trial, cutensorOperationDescriptor_t *operation) {
  const Tensor *tensor = trial->problem.dense.tensor;
  cutensorBlockSparseTensorDescriptor_t desc[TENSOR_COUNT] = {nullptr};
  cutensorStatus_t status = CUTENSOR_STATUS_SUCCESS;
  for (TensorIndex x = A; x < TENSOR_COUNT && !status; x++)
    if (!is_in_place(&trial->problem, x)) status = describe(trial, x, &desc[x]);
  if (!status)
    status = cutensorCreateBlockSparseContraction(
        trial->handle, operation, desc[A], tensor[A].label, tensor[A].unary, desc[B], tensor[B].label,
        tensor[B].unary, desc[C] ? desc[C] : desc[D], tensor[C].label, tensor[C].unary, desc[D],
        tensor[D].label, compute_descriptor(trial->problem.dense.compute));
  for (TensorIndex x = A; x < TENSOR_COUNT; x++)
    if (trial->problem.whole[x])
      cutensorDestroyTensorDescriptor((cutensorTensorDescriptor_t)desc[x]);
    else
      cutensorDestroyBlockSparseTensorDescriptor(desc[x]);
  return status;
}

cutensorStatus_t sparse_trial_prepare(SparseTrial *trial, cutensorHandle_t handle,
                                      const SparseCase *problem) {
  *trial = (SparseTrial){.handle = handle, .problem = *problem};
  Random random = {problem->dense.seed};
  for (TensorIndex x = A; x < TENSOR_COUNT; x++)
    if (!is_in_place(problem, x)) TRY(make_operand(trial, x, &random));
  char *const origin[] = {trial->operand[A].dense, trial->operand[B].dense,
                          trial->operand[is_in_place(problem, C) ? D : C].dense};
  trial->expected = reference_compute(&problem->dense, origin);
  return CUTENSOR_STATUS_SUCCESS;
}

cutensorStatus_t sparse_trial_begin(SparseTrial *trial, cutensorHandle_t handle, const SparseCase *problem) {
  TRY(sparse_trial_prepare(trial, handle, problem));
  TRY(sparse_trial_describe(trial, &trial->operation));
  if (!problem->frugal)
    TRY(cutensorEstimateWorkspaceSize(handle, trial->operation, nullptr, CUTENSOR_WORKSPACE_DEFAULT,
                                      &trial->workspace_bytes));
  TRY(cutensorCreatePlan(handle, &trial->plan, trial->operation, nullptr, trial->workspace_bytes));
  return ricciAllocate(handle, trial->workspace_bytes, &trial->workspace);
}

void sparse_trial_end(SparseTrial *trial) {
  cutensorDestroyOperationDescriptor(trial->operation);
  cutensorDestroyPlan(trial->plan);
  ricciFree(trial->handle, trial->workspace);
  for (Blocks *blocks = trial->operand; blocks < trial->operand + TENSOR_COUNT; blocks++) {
    buffer_destroy(&blocks->buffer);
    free(blocks->block);
    free(blocks->coordinates);
    free((void *)blocks->pointers);
    free(blocks->dense);
  }
  free(trial->expected);
  free(trial->result);
}

cutensorStatus_t sparse_trial_reset(const SparseTrial *trial) {
  return buffer_upload(&trial->operand[D].buffer, trial->operand[D].buffer.host);
}

cutensorStatus_t sparse_trial_execute(const SparseTrial *trial, cudaStream_t stream) {
  const SparseCase *problem = &trial->problem;
  alignas(MAX_ELEMENT_BYTES) char alpha[MAX_ELEMENT_BYTES], beta[MAX_ELEMENT_BYTES];
  value_store(case_scalar_type(&problem->dense), alpha, problem->dense.scalar[A]);
  value_store(case_scalar_type(&problem->dense), beta, problem->dense.scalar[C]);
  void *array[TENSOR_COUNT], *data[TENSOR_COUNT];
  size_t bytes[TENSOR_COUNT];
  for (TensorIndex x = A; x < TENSOR_COUNT; x++) {
    const TensorIndex source = is_in_place(problem, x) ? D : x;
    const Blocks *blocks = &trial->operand[source];
    bytes[x] = (size_t)blocks->count * sizeof(void *);
    array[x] = memcpy(allocate(blocks->count, sizeof(void *)), (const void *)blocks->pointers, bytes[x]);
    data[x] = problem->whole[source] ? blocks->pointers[0] : array[x];
  }
  const cutensorStatus_t status = cutensorBlockSparseContract(
      trial->handle, trial->plan, alpha, (const void **)data[A], (const void **)data[B], beta,
      (const void **)data[C], (void **)data[D], trial->workspace, trial->workspace_bytes, stream);
  for (TensorIndex x = A; x < TENSOR_COUNT; x++) {
    explicit_bzero(array[x], bytes[x]);
    free(array[x]);
  }
  return status;
}

/* Puts each element that it has checked back as it was, which should restore the whole image. */
static bool output_is_right(const SparseTrial *trial, char *image) {
  const Blocks *blocks = &trial->operand[D];
  const Tensor *dense = &trial->problem.dense.tensor[D];
  int wrong = 0;
  for (int64_t b = 0; b < blocks->count; b++) {
    const Places places = places_of(blocks, &blocks->block[b], dense);
    for (int64_t i = 0; i < places.count; i++) {
      const Expected *expected = &trial->expected[places.dense[i]];
      const Value got = value_load(dense->type, image + places.image[i]);
      if (!reference_accepts(expected, dense->type, got) && wrong++ < 4)
        printf("element %ld of block %ld is %.17g%+.17gi, not %.17Lg%+.17Lgi\n", (long)i, (long)b, got.re,
               got.im, expected->re, expected->im);
      memcpy(image + places.image[i], blocks->buffer.host + places.image[i],
             (size_t)type_facts[dense->type].bytes);
    }
    places_release(places);
  }
  return wrong == 0;
}

static bool complain(const char *complaint) {
  puts(complaint);
  return false;
}

static bool operand_is_right(SparseTrial *trial, TensorIndex x, char *image) {
  const Buffer *buffer = &trial->operand[x].buffer;
  const size_t bytes = (size_t)buffer->bytes;
  if (buffer_download(buffer, image)) return complain(ricciGetLastError());
  if (x == D) {
    if (!trial->result) trial->result = memcpy(allocate(buffer->bytes, 1), image, bytes);
    if (memcmp(trial->result, image, bytes) != 0) return complain("two runs gave different bits");
    if (!output_is_right(trial, image)) return false;
  }
  return memcmp(buffer->host, image, bytes) == 0 ||
         complain("memory outside the output's blocks has changed");
}

bool sparse_trial_verify(SparseTrial *trial) {
  bool right = true;
  for (TensorIndex x = A; x < TENSOR_COUNT && right; x++) {
    if (is_in_place(&trial->problem, x)) continue;
    char *image = allocate(trial->operand[x].buffer.bytes, 1);
    right = operand_is_right(trial, x, image);
    free(image);
  }
  return right;
}
