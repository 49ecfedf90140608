/* A problem as a caller states it. */
#ifndef RICCI_TESTS_CASE_H
#define RICCI_TESTS_CASE_H

#include "support/element.h"

typedef enum { PERMUTATION, BINARY, TRINARY, REDUCTION, CONTRACTION, KIND_COUNT } Kind;
extern const char *const kind_names[KIND_COUNT];

typedef enum { A, B, C, D, TENSOR_COUNT } TensorIndex;

typedef enum {
  COMPUTE_NULL,
  COMPUTE_16F,
  COMPUTE_16BF,
  COMPUTE_TF32,
  COMPUTE_32F,
  COMPUTE_3XTF32,
  COMPUTE_9X16BF,
  COMPUTE_4X16F,
  COMPUTE_64F,
  COMPUTE_8XINT8,
  COMPUTE_COUNT
} Compute;

/* The values that the inputs hold. */
typedef enum {
  DATA_ORDINARY,   /* of both signs; for integers, of the whole range */
  DATA_POSITIVE,   /* rounding errors add up */
  DATA_SMALL,      /* integers that cannot wrap */
  DATA_NEAR_UNIT,  /* a long product stays in range */
  DATA_WIDE,       /* of very different sizes */
  DATA_NOT_FINITE, /* a few are infinite or NaN */
  DATA_COUNT
} Data;

typedef enum { UNTUNED, PATIENT, INCREMENTAL } Tuning;

/* One more than the library takes. */
enum { MAX_RANK = 65 };
enum { FEW_ROWS = 97 };

typedef struct {
  Type type;
  cutensorOperator_t unary;
  int rank;
  int32_t label[MAX_RANK];
  int64_t extent[MAX_RANK], stride[MAX_RANK];
  bool null_strides; /* the library is left to work them out */
  bool in_place;     /* this input is at the output's address */
  int offset;        /* elements between an aligned address and the lowest one */
  /* On the device, the last axis has this much more stride. Its stride must be positive and the largest. */
  int64_t far_gap;
} Tensor;

typedef struct {
  Kind kind;
  Tensor tensor[TENSOR_COUNT];
  Value scalar[D]; /* of each input's term; B has none in a contraction */
  cutensorOperator_t inner, outer;
  Compute compute;
  bool padded;
  uint32_t left[MAX_RANK], right[MAX_RANK];
  Value padding_value;
  uint64_t workspace_limit;
  Tuning tuning;
  bool jit;
  Data data;
  /* Each row of a factor, along the folded modes, is one of FEW_ROWS, so that a big product is quick to
   * check. */
  bool few_rows;
  uint64_t seed;
} Case;

/* From "ik,kj->ij" and "i=2 j=3 k=4". The tensors are packed with the first mode fastest, and C is like D.
 * Operators are IDENTITY and ADD; C's scalar is 0 in a reduction or a contraction, and the others are 1. */
Case case_of(Kind kind, Type type, const char *modes, const char *extents);

bool case_has(const Case *problem, TensorIndex index);
/* Whether it has that input, with a scalar other than 0. */
bool case_reads(const Case *problem, TensorIndex index);
bool case_folds(const Case *problem);
Type case_scalar_type(const Case *problem);
/* The unit roundoff of the arithmetic, and what rounding a contraction's factors may have beyond it. */
double case_roundoff(const Case *problem);
double case_factor_roundoff(const Case *problem);
/* The output with its padding. */
Tensor case_output_box(const Case *problem);
void case_print(FILE *file, const Case *problem);

/* Reads labels up to the next separator. */
Tensor tensor_of(Type type, const char *labels, const char *extents);
void tensor_pack(Tensor *tensor, bool row_major);
void case_make_row_major(Case *problem);
int64_t tensor_elements(const Tensor *tensor);
/* Every element's offset, the first mode fastest. The caller frees them. */
int64_t *tensor_offsets(const Tensor *tensor);
bool tensor_has_label(const Tensor *tensor, int32_t label);
/* The sum of the strides of the axes with that label, those of extent 1 aside. */
int64_t tensor_stride_of(const Tensor *tensor, int32_t label);
/* The modes that the output lacks, with no strides. */
Tensor case_folded_modes(const Case *problem);
/* How many times a fold meets each term, because no input varies with some of those modes. */
int64_t case_repeats(const Case *problem);

/* Zeroed memory. A test that cannot have it ends. */
void *allocate(int64_t count, size_t bytes) __attribute__((returns_nonnull));

#endif
