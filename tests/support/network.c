#include "support/network.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/call.h"
#include "support/random.h"

enum { MOST_TENSORS = MOST_FACTORS + 2, WORKSPACE_SKEW = 24 };

NetworkCase network_of(Type type, const char *modes, const char *extents) {
  NetworkCase network = {.alpha = 1};
  for (const char *next = modes; *next != '>'; next += strcspn(next, ",-") + 1) {
    network.tensor[network.input_count++] = tensor_of(type, next, extents);
  }
  *network_addend(&network) = *network_output(&network) = tensor_of(type, strchr(modes, '>') + 1, extents);
  network_addend(&network)->in_place = true;
  return network;
}

void network_print(const NetworkCase *network) {
  printf("%s, alpha %g, beta %g:\n", network->is_trinary ? "trinary" : "network", network->alpha,
         network->beta);
  for (const Tensor *tensor = network->tensor; tensor < network->tensor + network->input_count + 2;
       tensor++) {
    printf("  %s, operator %d:", type_facts[tensor->type].name, (int)tensor->unary);
    for (int i = 0; i < tensor->rank; i++)
      printf(" %d=%ld/%ld", tensor->label[i], (long)tensor->extent[i], (long)tensor->stride[i]);
    printf("\n");
  }
}

static cutensorStatus_t create(cutensorHandle_t handle, const NetworkCase *network,
                               const cutensorTensorDescriptor_t *descs, cutensorOperationDescriptor_t *desc) {
  const Tensor *tensor = network->tensor;
#define OPERAND(i) descs[i], tensor[i].label, tensor[i].unary
  if (network->is_trinary)
    return cutensorCreateContractionTrinary(handle, desc, OPERAND(0), OPERAND(1), OPERAND(2), OPERAND(3),
                                            descs[4], tensor[4].label, network->options.compute);
  const uint32_t count = (uint32_t)network->input_count;
  const int32_t *modes[MOST_FACTORS];
  cutensorOperator_t ops[MOST_FACTORS];
  for (uint32_t i = 0; i < count; i++) {
    modes[i] = tensor[i].label;
    ops[i] = tensor[i].unary;
  }
  ricciNetworkOptions_t options = network->options;
  options.ops = ops;
  if (network->expression)
    return ricciCreateEinsum(handle, desc, network->expression, count, descs, descs[count + 1], &options);
  return ricciCreateNetwork(handle, desc, count, descs, modes, descs[count + 1], tensor[count + 1].label,
                            &options);
}

cutensorStatus_t network_describe(cutensorHandle_t handle, const NetworkCase *network,
                                  cutensorOperationDescriptor_t *desc) {
  cutensorTensorDescriptor_t descs[MOST_TENSORS] = {nullptr};
  cutensorStatus_t status = CUTENSOR_STATUS_SUCCESS;
  for (int i = 0; i < network->input_count + 2 && !status; i++)
    status = describe_tensor(handle, &network->tensor[i], &descs[i]);
  if (!status) status = create(handle, network, descs, desc);
  for (int i = 0; i < MOST_TENSORS; i++) cutensorDestroyTensorDescriptor(descs[i]);
  return status;
}

static char *element_of(const Buffer *buffer, char *image, Type type, int64_t offset) {
  return image + buffer->origin + offset * type_facts[type].bytes;
}

static void store(Type type, void *element, double complex number) {
  Value value = {.re = creal(number), .im = cimag(number)};
  value_store(type, element, is_integer(type) ? (Value){.integer = (int64_t)creal(number)} : value);
}

static double complex load(Type type, const void *element) {
  Value value = value_load(type, element);
  return is_integer(type) ? (double)value.integer : value.re + value.im * I;
}

static double complex read_term(const Tensor *tensor, const Buffer *buffer, int64_t offset) {
  double complex number = load(tensor->type, element_of(buffer, buffer->host, tensor->type, offset));
  return tensor->unary == CUTENSOR_OP_NEG    ? -number
         : tensor->unary == CUTENSOR_OP_CONJ ? conj(number)
                                             : number;
}

/* Units, and a few zeros: products of many stay small. */
static void fill(const Tensor *tensor, const Buffer *buffer, Random *random) {
  static const double complex values[] = {1, 0, 1, -1, -1, 1, -1, I, -I, I, -I};
  const int choices = is_unsigned(tensor->type) ? 3 : is_complex(tensor->type) ? COUNT_OF(values) : 7;
  int64_t *offsets = tensor_offsets(tensor);
  for (int64_t i = 0; i < tensor_elements(tensor); i++)
    store(tensor->type, element_of(buffer, buffer->host, tensor->type, offsets[i]),
          values[random_int(random, 0, choices - 1)]);
  free(offsets);
}

/* The offsets of one tensor along the modes of another. */
static int64_t *offsets_along(const Tensor *modes, const Tensor *tensor) {
  Tensor walk = *modes;
  for (int i = 0; i < walk.rank; i++) walk.stride[i] = tensor_stride_of(tensor, walk.label[i]);
  return tensor_offsets(&walk);
}

/* The modes of the inputs that `other` has, or those that it lacks, with no strides. */
static Tensor modes_of(const Tensor *inputs, int count, const Tensor *other, bool shared) {
  Tensor modes = {};
  for (const Tensor *input = inputs; input < inputs + count; input++)
    for (int i = 0; i < input->rank; i++) {
      if (input->extent[i] == 1 || tensor_has_label(&modes, input->label[i]) ||
          tensor_has_label(other, input->label[i]) != shared)
        continue;
      modes.label[modes.rank] = input->label[i];
      modes.extent[modes.rank++] = input->extent[i];
    }
  return modes;
}

/* The inputs' product at each element of the result, by a plain loop. The caller frees it. */
static double complex *multiply(const Tensor *inputs, const Buffer *buffer, int count, const Tensor *result) {
  const Tensor summed = modes_of(inputs, count, result, false);
  const int64_t terms = tensor_elements(&summed);
  int64_t *outer[MOST_FACTORS], *inner[MOST_FACTORS];
  for (int i = 0; i < count; i++) {
    outer[i] = offsets_along(result, &inputs[i]);
    inner[i] = offsets_along(&summed, &inputs[i]);
  }
  double complex *sums = allocate(tensor_elements(result), sizeof *sums);
  for (int64_t at = 0; at < tensor_elements(result); at++)
    for (int64_t k = 0; k < terms; k++) {
      double complex product = 1;
      for (int i = 0; i < count && product != 0; i++)
        product *= read_term(&inputs[i], &buffer[i], outer[i][at] + inner[i][k]);
      sums[at] += product;
    }
  for (int i = 0; i < count; i++) {
    free(outer[i]);
    free(inner[i]);
  }
  return sums;
}

static double complex *multiply_in_two_steps(const Tensor *inputs, const Buffer *buffer,
                                             const Tensor *result) {
  const Tensor none = {}, later[] = {inputs[2], *result}, needed = modes_of(later, 2, &none, false);
  Tensor factors[] = {modes_of(inputs, 2, &needed, true), inputs[2]};
  factors[0].type = C64;
  factors[0].unary = CUTENSOR_OP_IDENTITY;
  tensor_pack(&factors[0], false);
  const Buffer buffers[] = {{.host = (char *)multiply(inputs, buffer, 2, &factors[0])}, buffer[2]};
  double complex *sums = multiply(factors, buffers, 2, result);
  free(buffers[0].host);
  return sums;
}

/* Only 16-bit numbers cannot hold these sums. Their errors add up as a random walk does. */
static bool is_close(Type type, const void *got, double complex wanted, double terms) {
  char rounded[MAX_ELEMENT_BYTES];
  store(type, rounded, wanted);
  const double exact_up_to = type == F16 || type == BF16 ? 1 / type_facts[type].roundoff : INFINITY;
  const double allowed = terms <= exact_up_to ? 0 : (4 * sqrt(terms) + 4 * cabs(wanted)) / exact_up_to;
  return cabs(load(type, got) - load(type, rounded)) <= allowed;
}

/* Checks each element of the image, and poisons it again. */
static bool matches_loop(const NetworkCase *network, const Buffer *buffer, char *image) {
  const int count = network->input_count;
  const Tensor *tensor = network->tensor, *addend = &tensor[count], *output = &tensor[count + 1];
  if (count < 1 || count > MOST_FACTORS) return false;
  const Tensor summed = modes_of(tensor, count, output, false);
  const double terms = network->alpha == 0 ? 0 : (double)tensor_elements(&summed);
  double complex *products = network->is_long_chain ? multiply_in_two_steps(tensor, buffer, output)
                                                    : multiply(tensor, buffer, count, output);
  int64_t *addend_offsets = offsets_along(output, addend), *offsets = offsets_along(output, output);
  bool right = true;
  for (int64_t at = 0; at < tensor_elements(output) && right; at++) {
    double complex sum = network->alpha * products[at];
    if (network->beta != 0) sum += network->beta * read_term(addend, &buffer[count], addend_offsets[at]);
    char *got = element_of(&buffer[count + 1], image, output->type, offsets[at]);
    right = is_close(output->type, got, sum, terms);
    if (!right) printf("output %ld is %g, not %g\n", (long)at, creal(load(output->type, got)), creal(sum));
    memset(got, POISON, (size_t)type_facts[output->type].bytes);
  }
  free(products);
  free(addend_offsets);
  free(offsets);
  return right;
}

static bool is_poison(const char *bytes, int64_t count, const char *what) {
  for (int64_t i = 0; i < count; i++)
    if (bytes[i] != (char)POISON) return printf("byte %ld %s was written\n", (long)i, what), false;
  return true;
}

cutensorStatus_t network_execute(cutensorHandle_t handle, const NetworkCase *network, cutensorPlan_t plan,
                                 void *const *tensors, void *workspace, uint64_t workspace_bytes,
                                 cudaStream_t stream) {
  const int count = network->input_count;
  const Type output = network->tensor[count + 1].type;
  const Type scalar = output == F16 || output == BF16 ? F32 : output == I8 || output == U8 ? I32 : output;
  double alpha[2], beta[2];
  store(scalar, alpha, network->alpha);
  store(scalar, beta, network->beta);
  const void *pointer[MOST_TENSORS] = {nullptr};
  void *result = tensors[count + 1];
  for (int i = 0; i <= count; i++)
    if ((i < count ? network->alpha : network->beta) != 0)
      pointer[i] = network->tensor[i].in_place ? result : tensors[i];
  if (!network->is_trinary)
    return ricciContractNetwork(handle, plan, alpha, pointer, beta, result, workspace, workspace_bytes,
                                stream);
  return cutensorContractTrinary(handle, plan, alpha, pointer[0], pointer[1], pointer[2], beta, pointer[3],
                                 result, workspace, workspace_bytes, stream);
}

cutensorStatus_t network_data_reset(const NetworkCase *network, const NetworkData *data) {
  const int addend = network->input_count, output = addend + 1;
  return buffer_upload(&data->buffer[output],
                       data->buffer[network->tensor[addend].in_place ? addend : output].host);
}

cutensorStatus_t network_data_create(cutensorHandle_t handle, const NetworkCase *network, NetworkData *data) {
  const int count = network->input_count;
  Random random = {network->seed};
  *data = (NetworkData){};
  for (int i = 0; i < count + 2; i++) {
    Buffer *buffer = &data->buffer[i];
    TRY(buffer_create(handle, &network->tensor[i], true, buffer));
    data->pointer[i] = buffer->device + buffer->origin;
    if (i < count || (i == count && network->beta != 0)) fill(&network->tensor[i], buffer, &random);
    if (i <= count) TRY(buffer_upload(buffer, buffer->host));
  }
  return network_data_reset(network, data);
}

void network_data_destroy(NetworkData *data) {
  for (int i = 0; i < COUNT_OF(data->buffer); i++) buffer_destroy(&data->buffer[i]);
}

static bool succeeded(cutensorStatus_t status) {
  if (status) puts(ricciGetLastError());
  return !status;
}

bool network_data_verify(const NetworkCase *network, const NetworkData *data) {
  const Buffer *output = &data->buffer[network->input_count + 1];
  char *image = allocate(output->bytes, 1);
  const bool right = succeeded(buffer_download(output, image)) &&
                     matches_loop(network, data->buffer, image) &&
                     is_poison(image, output->bytes, "around the output");
  free(image);
  return right;
}

bool network_runs_right(cutensorHandle_t handle, const NetworkCase *network, cutensorPlan_t plan) {
  const int64_t bytes = (int64_t)plan_workspace(handle, plan);
  const Tensor layout = {.type = U8, .rank = 1, .extent = {bytes}, .stride = {1}, .offset = WORKSPACE_SKEW};
  NetworkData data;
  Buffer work = {};
  const bool right =
      succeeded(network_data_create(handle, network, &data)) &&
      succeeded(buffer_create(handle, &layout, true, &work)) && succeeded(buffer_upload(&work, work.host)) &&
      succeeded(network_execute(handle, network, plan, data.pointer, work.device + work.origin,
                                (uint64_t)bytes, nullptr)) &&
      network_data_verify(network, &data) && succeeded(buffer_download(&work, work.host)) &&
      is_poison(work.host, work.origin, "before the workspace") &&
      is_poison(work.host + work.origin + bytes, work.bytes - work.origin - bytes, "after the workspace");
  buffer_destroy(&work);
  network_data_destroy(&data);
  return right;
}
