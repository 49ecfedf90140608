/* Calling the library as a binding does: by name, through the loader. */
#ifndef RICCI_TESTS_BINDING_H
#define RICCI_TESTS_BINDING_H

#include <ricci.h>

#include "support/cmocka.h"

/* Bindings have their own copies of the enums, so these are numbers and not the header's names. */
enum { R_32F = 0, R_64F = 1, R_16F = 2, C_64F = 5 };
enum { IDENTITY = 1, MAX = 6, CONJ = 9 };
enum { ALGO_DEFAULT = -1, JIT_NONE = 0, JIT_DEFAULT = 1, WORKSPACE_DEFAULT = 2 };
enum { SCALAR_TYPE = 1, REQUIRED_WORKSPACE = 0 };
enum { SUCCESS = 0, INVALID_VALUE = 7 };

extern const char *library_path, *include_folder;
extern cutensorHandle_t handle;

/* Opens the library and creates the handle; and undoes both, freeing what `upload` gave. */
void load(const char *file);
int unload(void **state);

void *symbol(const char *name);
#define STATUS_OF(name, ...) ((typeof(name) *)symbol(#name))(__VA_ARGS__)
void check_call(cutensorStatus_t got, int wanted, const char *cause, const char *file, int line);
#define CALL(name, ...) check_call(STATUS_OF(name, __VA_ARGS__), SUCCESS, "", __FILE__, __LINE__)
#define REFUSED(cause, name, ...)                                                                            \
  check_call(STATUS_OF(name, __VA_ARGS__), INVALID_VALUE, cause, __FILE__, __LINE__)

/* A data symbol holds the descriptor's address. */
#define COMPUTE(suffix) (*(cutensorComputeDescriptor_t *)symbol("CUTENSOR_COMPUTE_DESC_" suffix))

/* With no data, the memory is left as it comes. */
void *upload(const void *data, size_t bytes);
void check_holds(const void *memory, const void *wanted, size_t bytes);
#define UPLOAD(array) upload(array, sizeof(array))
#define assert_holds(memory, array) check_holds(memory, array, sizeof(array))

static const int32_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'}, ji[] = {'j', 'i'};

cutensorTensorDescriptor_t matrix(int64_t rows, int64_t columns, const int64_t *strides, int type,
                                  uint32_t alignment);

/* D[i, j] = op(A[i, k]) B[k, j] + D[i, j]. It destroys the tensors. */
cutensorOperationDescriptor_t product(cutensorTensorDescriptor_t a, int op, cutensorTensorDescriptor_t b,
                                      cutensorTensorDescriptor_t d, cutensorComputeDescriptor_t compute);

typedef struct {
  cutensorPlan_t plan;
  void *workspace;
  uint64_t bytes;
} Planned;

/* Plans within the default estimate, and destroys the operation. */
Planned plan(cutensorOperationDescriptor_t operation, int algo, int jit);

/* Runs the plan, and destroys it. */
void contract(Planned planned, const void *alpha, const void *a, const void *b, const void *beta, void *d);

int run_baracuda(void);
int run_julia(void);
int run_singe(void);
int run_tenferro(void);

#endif
