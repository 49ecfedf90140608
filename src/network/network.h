/* A product of any number of tensors, checked, with its labels numbered from 0. It knows no device. */
#ifndef RICCI_NETWORK_NETWORK_H
#define RICCI_NETWORK_NETWORK_H

#include "problem/operation.h"

enum { MAX_INPUTS = 10000, NONE = -1 };

/* A tensor in the network. Modes of extent 1 are gone, and a repeated label has become one mode. */
typedef struct {
  Dtype type;
  cutensorOperator_t unary;
  int rank;
  int32_t label[MAX_MODES];
  int64_t stride[MAX_MODES];
} Term;

typedef struct {
  int64_t extent;
  int32_t name;   /* the caller's */
  int32_t inputs; /* that have it */
  bool in_output;
} Label;

/* One step of an order. The inputs are numbered from 0, and each step's result takes the next number. */
typedef struct {
  int32_t factor[2];
} Pair;

typedef enum { ORDER_FASTEST, ORDER_FEWEST_FLOPS, ORDER_GIVEN } OrderGoal;

typedef struct {
  OrderGoal goal;
  uint32_t trials; /* 0 leaves it to the search */
  uint64_t seed;
} OrderWishes;

typedef struct {
  bool is_trinary; /* its operands are called A to E */
  int input_count;
  const LabelledTensor *input;
  LabelledTensor addend, output;
  const Compute *compute;
  OrderWishes wishes;
  const int32_t *path; /* for ORDER_GIVEN, in NumPy's form */
} NetworkRequest;

/* It holds no pointers and its gaps are zero, so it is copied and compared as plain bytes. */
typedef struct {
  size_t bytes;
  bool is_trinary, has_compute;
  Compute compute;
  OrderWishes wishes;
  int input_count, label_count;
  int empty_label; /* one of extent 0, or NONE */
  Term addend, output;
  Term input[]; /* then the given order, then the labels */
} Network;

static inline const Pair *network_given_order(const Network *network) {
  return (const Pair *)(network->input + network->input_count);
}

static inline const Label *network_labels(const Network *network) {
  return (const Label *)(network_given_order(network) + network->input_count);
}

/* The label's place in the term, or NONE. */
static inline int term_find(const Term *term, int label) {
  for (int i = 0; i < term->rank; i++)
    if (term->label[i] == label) return i;
  return NONE;
}

static inline const char *network_kind_name(bool is_trinary) {
  return is_trinary ? "trinary contraction" : "network";
}

/* The caller frees the network. */
Status network_create(const NetworkRequest *request, Network **network);

/* The inputs, then the addend, then the output. */
Name network_operand_name(bool is_trinary, int input_count, int operand);

bool network_sums(const Network *network);

/* Whether the term may lie at the output's address. */
bool network_may_overwrite(const Network *network, const Term *term);

#endif
