/* Trinary contractions and networks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/objects.h"
#include "network/einsum.h"
#include "network/order.h"
#include "network/path.h"

static_assert(RICCI_MAX_MODES == MAX_MODES && RICCI_MAX_INPUTS == MAX_INPUTS, "ricci.h states the limits");

static Status create(cutensorHandle_t handle, const NetworkRequest *request,
                     cutensorOperationDescriptor_t *desc) {
  Network *network = nullptr;
  TRY(network_create(request, &network));
  const Tensor scalar = {.type = request->output.tensor->type};
  const OperationRequest stand_in = {
      OPERATION_REDUCTION,
      CUTENSOR_OP_ADD,
      CUTENSOR_OP_ADD,
      request->compute,
      {{&scalar, nullptr, CUTENSOR_OP_IDENTITY}, [OPERAND_C] = request->addend, request->output}};
  Status status = descriptor_create(handle, &stand_in, desc);
  if (status != CUTENSOR_STATUS_SUCCESS) {
    free(network);
    return status;
  }
  (*desc)->network = network;
  (*desc)->moved_bytes -= tensor_bytes(&scalar);
  for (int i = 0; i < request->input_count; i++)
    (*desc)->moved_bytes += tensor_bytes(request->input[i].tensor);
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorCreateContractionTrinary(
    cutensorHandle_t handle, cutensorOperationDescriptor_t *desc, cutensorTensorDescriptor_t descA,
    const int32_t modeA[], cutensorOperator_t opA, cutensorTensorDescriptor_t descB, const int32_t modeB[],
    cutensorOperator_t opB, cutensorTensorDescriptor_t descC, const int32_t modeC[], cutensorOperator_t opC,
    cutensorTensorDescriptor_t descD, const int32_t modeD[], cutensorOperator_t opD,
    cutensorTensorDescriptor_t descE, const int32_t modeE[], cutensorComputeDescriptor_t descCompute) {
  LOG_CALL("handle=%p descA=%p descB=%p descC=%p descE=%p", (void *)handle, (void *)descA, (void *)descB,
           (void *)descC, (void *)descE);
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  LabelledTensor input[3];
  NetworkRequest request = {.is_trinary = true, .input_count = 3, .input = input};
  TRY(translate_compute(handle, descCompute, &request.compute));
  TRY(translate_tensor(descA, modeA, opA, "A", &input[0]));
  TRY(translate_tensor(descB, modeB, opB, "B", &input[1]));
  TRY(translate_tensor(descC, modeC, opC, "C", &input[2]));
  TRY(translate_tensor(descD, modeD, opD, "D", &request.addend));
  TRY(translate_tensor(descE, modeE, CUTENSOR_OP_IDENTITY, "E", &request.output));
  return create(handle, &request, desc);
}

static Name input_name(const char *prefix, uint32_t input) {
  Name name;
  text_append(&(Text){name.text, sizeof name.text, 0}, "%sInputs[%" PRIu32 "]", prefix, input);
  return name;
}

static Status apply_options(cutensorHandle_t handle, const ricciNetworkOptions_t *options,
                            NetworkRequest *request) {
  if (options->goal != RICCI_ORDER_FASTEST && options->goal != RICCI_ORDER_FEWEST_FLOPS)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "goal is %d; it must be FASTEST or FEWEST_FLOPS",
                (int)options->goal);
  const OrderGoal goal = options->goal == RICCI_ORDER_FASTEST ? ORDER_FASTEST : ORDER_FEWEST_FLOPS;
  request->wishes = (OrderWishes){options->path ? ORDER_GIVEN : goal, options->trials, options->seed};
  request->path = options->path;
  return translate_compute(handle, options->compute, &request->compute);
}

typedef struct {
  uint32_t input_count;
  const cutensorTensorDescriptor_t *input;
  cutensorTensorDescriptor_t output;
  const ricciNetworkOptions_t *options;
  const int32_t *const *input_modes, *output_modes;
} NetworkArguments;

static Status translate_and_create(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                   const NetworkArguments *given, LabelledTensor *input) {
  const ricciNetworkOptions_t defaults = {}, *options = given->options ? given->options : &defaults;
  NetworkRequest request = {.input_count = (int)given->input_count, .input = input};
  TRY(apply_options(handle, options, &request));
  for (uint32_t i = 0; i < given->input_count; i++)
    TRY(translate_tensor(given->input[i], given->input_modes[i],
                         options->ops ? options->ops[i] : CUTENSOR_OP_IDENTITY, input_name("", i).text,
                         &input[i]));
  TRY(translate_tensor(given->output, given->output_modes, CUTENSOR_OP_IDENTITY, "Output", &request.output));
  request.addend = request.output;
  return create(handle, &request, desc);
}

static Status create_network(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                             const NetworkArguments *given) {
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  LabelledTensor *input = calloc(given->input_count, sizeof *input);
  Status status = input ? translate_and_create(handle, desc, given, input) : fail_to_allocate("a network");
  free(input);
  return status;
}

static Status check_inputs(uint32_t count, const void *inputs, const char *argument) {
  if (count >= 1 && count <= MAX_INPUTS) return check_not_null(inputs, argument);
  const Status status = count < 1 ? CUTENSOR_STATUS_INVALID_VALUE : CUTENSOR_STATUS_NOT_SUPPORTED;
  fail(status, "numInputs is %" PRIu32 "; it must be from 1 to %d", count, MAX_INPUTS);
  return status;
}

Status ricciCreateNetwork(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc, uint32_t numInputs,
                          const cutensorTensorDescriptor_t descInputs[], const int32_t *const modeInputs[],
                          cutensorTensorDescriptor_t descOutput, const int32_t modeOutput[],
                          const ricciNetworkOptions_t *options) {
  LOG_CALL("handle=%p numInputs=%" PRIu32 " descOutput=%p", (void *)handle, numInputs, (void *)descOutput);
  TRY(check_inputs(numInputs, (const void *)descInputs, "descInputs"));
  TRY(check_not_null((const void *)modeInputs, "modeInputs"));
  const NetworkArguments given = {numInputs, descInputs, descOutput, options, modeInputs, modeOutput};
  return create_network(handle, desc, &given);
}

/* An expression, read. */
typedef struct {
  const Tensor **input;
  Subscripts *subscripts;
  const int32_t **modes; /* of each input, then the output */
  int rank;
  int64_t extent[MAX_MODES];
} Einsum;

/* It is to be released after a failure too. */
static Status allocate_einsum(uint32_t count, Einsum *einsum) {
  einsum->input = calloc(count, sizeof(Tensor *));
  einsum->subscripts = calloc(count + 1, sizeof(Subscripts));
  einsum->modes = calloc(count + 1, sizeof(int32_t *));
  if (!einsum->input || !einsum->subscripts || !einsum->modes) {
    fail_to_allocate("an expression");
    return CUTENSOR_STATUS_ALLOC_FAILED;
  }
  for (uint32_t i = 0; i <= count; i++) einsum->modes[i] = einsum->subscripts[i].label;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status parse_einsum(const char *expression, uint32_t count, Einsum *einsum) {
  TRY(check_not_null(expression, "expression"));
  TRY(einsum_parse(expression, (int)count, einsum->input, einsum->subscripts, einsum->extent));
  einsum->rank = einsum->subscripts[count].rank;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status read_einsum(const char *expression, uint32_t count, const cutensorTensorDescriptor_t *inputs,
                          Einsum *einsum) {
  TRY(check_inputs(count, (const void *)inputs, "descInputs"));
  TRY(allocate_einsum(count, einsum));
  for (uint32_t i = 0; i < count; i++) {
    TRY(check_object(inputs[i], OBJECT_TENSOR, input_name("desc", i).text));
    einsum->input[i] = &inputs[i]->tensor;
  }
  return parse_einsum(expression, count, einsum);
}

/* Tensors of one element stand in for the inputs: `of_rank` has room for one of each rank. */
static Status read_einsum_by_ranks(const char *expression, uint32_t count, const uint32_t *ranks,
                                   Tensor *of_rank, Einsum *einsum) {
  TRY(check_inputs(count, ranks, "numModes"));
  TRY(allocate_einsum(count, einsum));
  for (uint32_t i = 0; i < count; i++) {
    if (ranks[i] > MAX_MODES)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "numModes[%" PRIu32 "] is %" PRIu32 "; the limit is %d", i,
                  ranks[i], MAX_MODES);
    Tensor *tensor = &of_rank[ranks[i]];
    while (tensor->rank < (int)ranks[i]) tensor->axis[tensor->rank++].extent = 1;
    einsum->input[i] = tensor;
  }
  return parse_einsum(expression, count, einsum);
}

static void release_einsum(Einsum *einsum) {
  free((void *)einsum->input);
  free(einsum->subscripts);
  free((void *)einsum->modes);
}

static Status check_output_shape(const Einsum *einsum, cutensorTensorDescriptor_t desc) {
  TRY(check_object(desc, OBJECT_TENSOR, "descOutput"));
  const Tensor *output = &desc->tensor;
  if (output->rank != einsum->rank)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "the output has rank %d, but the expression gives it %d",
                output->rank, einsum->rank);
  for (int i = 0; i < output->rank; i++)
    if (output->axis[i].extent != einsum->extent[i])
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "the output's extent[%d] is %" PRId64 ", but the expression gives it %" PRId64, i,
                  output->axis[i].extent, einsum->extent[i]);
  return CUTENSOR_STATUS_SUCCESS;
}

Status ricciCreateEinsum(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc, const char *expression,
                         uint32_t numInputs, const cutensorTensorDescriptor_t descInputs[],
                         cutensorTensorDescriptor_t descOutput, const ricciNetworkOptions_t *options) {
  LOG_CALL("handle=%p numInputs=%" PRIu32 " descOutput=%p", (void *)handle, numInputs, (void *)descOutput);
  Einsum einsum = {};
  Status status = read_einsum(expression, numInputs, descInputs, &einsum);
  if (status == CUTENSOR_STATUS_SUCCESS) status = check_output_shape(&einsum, descOutput);
  if (status == CUTENSOR_STATUS_SUCCESS && einsum.modes)
    status = create_network(handle, desc,
                            &(NetworkArguments){numInputs, descInputs, descOutput, options, einsum.modes,
                                                einsum.modes[numInputs]});
  release_einsum(&einsum);
  return status;
}

Status ricciGetEinsumExtents(const char *expression, uint32_t numInputs,
                             const cutensorTensorDescriptor_t descInputs[], uint32_t *numModes,
                             int64_t extent[RICCI_MAX_MODES]) {
  LOG_CALL("numInputs=%" PRIu32, numInputs);
  TRY(check_not_null(numModes, "numModes"));
  TRY(check_not_null(extent, "extent"));
  Einsum einsum = {};
  Status status = read_einsum(expression, numInputs, descInputs, &einsum);
  if (status == CUTENSOR_STATUS_SUCCESS) {
    *numModes = (uint32_t)einsum.rank;
    memcpy(extent, einsum.extent, (size_t)einsum.rank * sizeof *extent);
  }
  release_einsum(&einsum);
  return status;
}

Status ricciGetEinsumModes(const char *expression, uint32_t numInputs, const uint32_t numModes[],
                           int32_t modes[], uint32_t *total) {
  LOG_CALL("numInputs=%" PRIu32, numInputs);
  TRY(check_not_null(modes, "modes"));
  TRY(check_not_null(total, "total"));
  Tensor *of_rank = calloc(MAX_MODES + 1, sizeof(Tensor));
  if (!of_rank) return fail_to_allocate("an expression");
  Einsum einsum = {};
  const Status status = read_einsum_by_ranks(expression, numInputs, numModes, of_rank, &einsum);
  *total = 0;
  for (uint32_t i = 0; status == CUTENSOR_STATUS_SUCCESS && einsum.subscripts && i <= numInputs; i++)
    for (int j = 0; j < einsum.subscripts[i].rank; j++) modes[(*total)++] = einsum.subscripts[i].label[j];
  release_einsum(&einsum);
  free(of_rank);
  return status;
}

Status ricciFindPath(cutensorHandle_t handle, cutensorOperationDescriptor_t desc, int32_t path[],
                     double *flops) {
  LOG_CALL("handle=%p desc=%p", (void *)handle, (void *)desc);
  TRY(check_handle(handle));
  TRY(check_object(desc, OBJECT_OPERATION, "desc"));
  const Network *network = desc->network;
  if (!network) return fail(CUTENSOR_STATUS_INVALID_VALUE, "desc is not for a network");
  Pair *order = calloc((size_t)network->input_count, sizeof(Pair));
  if (!order) return fail_to_allocate("an order");
  Status status = order_find(network, network->wishes.goal, handle->device, order, flops);
  if (status == CUTENSOR_STATUS_SUCCESS && path) status = path_from_order(order, network->input_count, path);
  free(order);
  return status;
}

static void log_trace(cutensorPlan_t plan) {
  char description[LOG_MESSAGE_BYTES];
  program_describe(plan->program, plan->choices, &(Text){description, sizeof description, 0});
  log_write(LOG_TRACE, "%s", description);
}

static Status execute(cutensorHandle_t handle, cutensorPlan_t plan, bool is_trinary,
                      const ProgramArguments *arguments) {
  TRY(check_handle(handle));
  TRY(check_object(plan, OBJECT_PLAN, "plan"));
  if (!plan->program || plan->program->network->is_trinary != is_trinary)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "plan is for a %s, not a %s", plan_object_name(plan),
                network_kind_name(is_trinary));
  TRY(check_plan_device(handle, plan->program->request.device));
  if (log_wants(LOG_TRACE)) log_trace(plan);
  return program_run(plan->program, plan->choices, arguments);
}

Status cutensorContractTrinary(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha, const void *A,
                               const void *B, const void *C, const void *beta, const void *D, void *E,
                               void *workspace, uint64_t workspaceSize, cudaStream_t stream) {
  LOG_CALL("handle=%p plan=%p A=%p B=%p C=%p D=%p E=%p workspace=%p", (void *)handle, (void *)plan, A, B, C,
           D, E, workspace);
  const void *inputs[] = {A, B, C};
  const ProgramArguments arguments = {alpha, inputs, beta, D, E, workspace, workspaceSize, stream};
  return execute(handle, plan, true, &arguments);
}

Status ricciContractNetwork(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                            const void *const inputs[], const void *beta, void *output, void *workspace,
                            uint64_t workspaceSize, cudaStream_t stream) {
  LOG_CALL("handle=%p plan=%p output=%p workspace=%p", (void *)handle, (void *)plan, output, workspace);
  const ProgramArguments arguments = {alpha, inputs, beta, output, output, workspace, workspaceSize, stream};
  return execute(handle, plan, false, &arguments);
}
