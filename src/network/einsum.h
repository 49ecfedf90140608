/* Reading NumPy's einsum expressions. */
#ifndef RICCI_NETWORK_EINSUM_H
#define RICCI_NETWORK_EINSUM_H

#include "network/network.h"

/* A label is its character's code point. The modes of an ellipsis count down from -1, from its right. */
typedef struct {
  int rank;
  int32_t label[MAX_MODES];
} Subscripts;

/* Fills the subscripts of each input and then of the output, and the output's extents. */
Status einsum_parse(const char *expression, int input_count, const Tensor *const input[],
                    Subscripts *subscripts, int64_t output_extent[MAX_MODES]);

#endif
