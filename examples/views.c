/* Strides make views: here the largest magnitude in each column of a submatrix, written in reverse order. */
#include "check.h"

enum { ROWS = 4, COLUMNS = 5, VIEW_ROWS = 2, VIEW_COLUMNS = 3 };

int main(void) {
  const double matrix[ROWS][COLUMNS] = {
      {99, 99, 99, 99, 99}, {99, 1, -5, 3, 99}, {99, -4, 2, -6, 99}, {99, 99, 99, 99, 99}};
  double largest[VIEW_COLUMNS] = {};
  cutensorHandle_t handle = nullptr;
  check(cutensorCreate(&handle));

  const int32_t mode_a[] = {'r', 'c'}, mode_d[] = {'c'};
  const int64_t extent_a[] = {VIEW_ROWS, VIEW_COLUMNS}, stride_a[] = {COLUMNS, 1};
  const int64_t extent_d[] = {VIEW_COLUMNS}, stride_d[] = {-1};
  cutensorTensorDescriptor_t a = nullptr, d = nullptr;
  check(cutensorCreateTensorDescriptor(handle, &a, 2, extent_a, stride_a, CUDA_R_64F, sizeof(double)));
  check(cutensorCreateTensorDescriptor(handle, &d, 1, extent_d, stride_d, CUDA_R_64F, sizeof(double)));
  cutensorOperationDescriptor_t reduction = nullptr;
  check(cutensorCreateReduction(handle, &reduction, a, mode_a, CUTENSOR_OP_ABS, d, mode_d,
                                CUTENSOR_OP_IDENTITY, d, mode_d, CUTENSOR_OP_MAX, CUTENSOR_COMPUTE_DESC_64F));
  cutensorPlan_t plan = nullptr;
  check(cutensorCreatePlan(handle, &plan, reduction, nullptr, 0)); /* every problem plans with no workspace */

  /* A pointer addresses its view's element (0, ..., 0), wherever the strides lead from there. */
  double *device_matrix = upload(handle, matrix, sizeof matrix),
         *device_largest = upload(handle, largest, sizeof largest);
  const double *corner = device_matrix + COLUMNS + 1, alpha = 1, beta = 0;
  double *last = device_largest + VIEW_COLUMNS - 1;
  check(cutensorReduce(handle, plan, &alpha, corner, &beta, last, last, nullptr, 0, nullptr));
  check(ricciCopy(handle, largest, device_largest, sizeof largest));
  printf("%g %g %g\n", largest[0], largest[1], largest[2]); /* 6 5 4 */

  check(ricciFree(handle, device_matrix));
  check(ricciFree(handle, device_largest));
  check(cutensorDestroyPlan(plan));
  check(cutensorDestroyOperationDescriptor(reduction));
  check(cutensorDestroyTensorDescriptor(a));
  check(cutensorDestroyTensorDescriptor(d));
  check(cutensorDestroy(handle));
  return EXIT_SUCCESS;
}
