#include "network/network.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "network/path.h"

/* Numbers the caller's labels in the order in which they are met. */
typedef struct {
  const NetworkRequest *request;
  Network *network;
  Label *label;
  int32_t *slot; /* open addressing: a label's number plus 1, or 0 */
  uint32_t slot_count;
} Builder;

Name network_operand_name(bool is_trinary, int input_count, int operand) {
  Name name;
  Text text = {name.text, sizeof name.text, 0};
  if (is_trinary)
    text_append(&text, "%c", 'A' + operand);
  else if (operand < input_count)
    text_append(&text, "input %d", operand);
  else
    text_append(&text, "the output");
  return name;
}

static Name operand_name(const Builder *builder, int operand) {
  return network_operand_name(builder->request->is_trinary, builder->request->input_count, operand);
}

/* A new label takes the extent. */
static int number_label(Builder *builder, int32_t name, int64_t extent) {
  uint32_t at = (uint32_t)((uint64_t)((uint32_t)name * 0x9e3779b9U) * builder->slot_count >> 32);
  while (builder->slot[at] && builder->label[builder->slot[at] - 1].name != name)
    at = (at + 1) % builder->slot_count;
  if (!builder->slot[at]) {
    Label *label = &builder->label[builder->network->label_count];
    label->extent = extent;
    label->name = name;
    if (extent == 0) builder->network->empty_label = builder->network->label_count;
    builder->slot[at] = ++builder->network->label_count;
  }
  return builder->slot[at] - 1;
}

static void add_mode(Term *term, int label, int64_t stride) {
  int place = term_find(term, label);
  if (place == NONE) term->label[place = term->rank++] = label;
  term->stride[place] += stride;
}

static Status add_output(Builder *builder) {
  const LabelledTensor *given = &builder->request->output;
  Term *term = &builder->network->output;
  TRY(tensor_check_writable(given->tensor));
  term->type = given->tensor->type;
  term->unary = CUTENSOR_OP_IDENTITY;
  for (int i = 0; i < given->tensor->rank; i++) {
    Axis axis = given->tensor->axis[i];
    if (number_label(builder, given->labels[i], axis.extent) < i)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s is repeated in the output",
                  label_name(given->labels[i]).text);
    builder->label[i].in_output = true;
    if (axis.extent != 1) add_mode(term, i, axis.stride);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status add_term(Builder *builder, const LabelledTensor *given, int operand, Term *term) {
  const bool is_addend = operand == builder->request->input_count;
  const bool empty = tensor_elements(given->tensor) == 0;
  const Name name = operand_name(builder, operand);
  Name argument;
  text_append(&(Text){argument.text, sizeof argument.text, 0},
              builder->request->is_trinary ? "op%s" : "the op of %s", name.text);
  Operand checked = {true, given->tensor->type, given->unary};
  TRY(operand_check(&checked, builder->network->output.type, name.text, argument.text));
  term->type = checked.type;
  term->unary = checked.unary;
  for (int i = 0; i < given->tensor->rank; i++) {
    Axis axis = given->tensor->axis[i];
    if (axis.extent == 1) continue;
    int number = number_label(builder, given->labels[i], axis.extent);
    const Label *label = &builder->label[number];
    if (is_addend && !label->in_output)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s of %s is not in the output",
                  label_name(label->name).text, name.text);
    if (label->extent != axis.extent)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s has extent %" PRId64 " in %s, but %" PRId64 " %s",
                  label_name(label->name).text, axis.extent, name.text, label->extent,
                  label->in_output ? "in the output" : "earlier");
    add_mode(term, number, empty ? 0 : axis.stride);
  }
  for (int i = 0; i < term->rank && !is_addend; i++) builder->label[term->label[i]].inputs++;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status fill_network(Builder *builder) {
  const NetworkRequest *request = builder->request;
  Network *network = builder->network;
  network->is_trinary = request->is_trinary;
  network->has_compute = request->compute != nullptr;
  if (request->compute) network->compute = *request->compute;
  network->wishes = request->wishes;
  network->input_count = request->input_count;
  network->empty_label = NONE;
  builder->label = (Label *)network_labels(network);
  TRY(add_output(builder));
  for (int i = 0; i < request->input_count; i++)
    TRY(add_term(builder, &request->input[i], i, &network->input[i]));
  TRY(add_term(builder, &request->addend, request->input_count, &network->addend));
  network->bytes = (size_t)((char *)(builder->label + network->label_count) - (char *)network);
  if (request->wishes.goal != ORDER_GIVEN) return CUTENSOR_STATUS_SUCCESS;
  return path_to_order(request->path, request->input_count, (Pair *)network_given_order(network));
}

Status network_create(const NetworkRequest *request, Network **network) {
  size_t modes = (size_t)request->output.tensor->rank + (size_t)request->addend.tensor->rank;
  for (int i = 0; i < request->input_count; i++) modes += (size_t)request->input[i].tensor->rank;
  size_t bytes =
      sizeof(Network) + (size_t)request->input_count * (sizeof(Term) + sizeof(Pair)) + modes * sizeof(Label);
  Builder builder = {.request = request, .network = calloc(1, bytes), .slot_count = 2 * (uint32_t)modes + 1};
  builder.slot = calloc(builder.slot_count, sizeof(int32_t));
  Status status = builder.network && builder.slot ? fill_network(&builder) : fail_to_allocate("a network");
  free(builder.slot);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *network = builder.network;
  else
    free(builder.network);
  return status;
}

bool network_sums(const Network *network) {
  for (int i = 0; i < network->label_count; i++)
    if (!network_labels(network)[i].in_output) return true;
  return false;
}

bool network_may_overwrite(const Network *network, const Term *term) {
  const Term *output = &network->output;
  if (term != &network->addend && network_sums(network)) return false;
  for (int i = 0; i < term->rank; i++) {
    int place = term_find(output, term->label[i]);
    if (place == NONE || output->stride[place] != term->stride[i]) return false;
  }
  return term->type == output->type && term->rank == output->rank;
}
