/* The inner loop of two-site DMRG: the effective Hamiltonian, L W W R, times a state. Here W is the
 * Heisenberg chain's operator and the environments are idle, so that the lowest energy is a singlet's, -3/4.
 */
#include "network.h"

enum { BOND = 48, SPIN = 2, CHANNELS = 5 };

/* W[w, v, s, p] leads from channel w to v, and turns spin s into p. */
static Tensor heisenberg_operator(cutensorHandle_t handle) {
  static const struct {
    int from, to;
    double matrix[SPIN][SPIN];
  } terms[] = {{0, 0, {{1, 0}, {0, 1}}},      {0, 1, {{0, 0.5}, {0, 0}}}, {0, 2, {{0, 0}, {0.5, 0}}},
               {0, 3, {{0.5, 0}, {0, -0.5}}}, {1, 4, {{0, 0}, {1, 0}}},   {2, 4, {{0, 1}, {0, 0}}},
               {3, 4, {{0.5, 0}, {0, -0.5}}}, {4, 4, {{1, 0}, {0, 1}}}};
  Tensor w = zeros(handle, CUDA_R_64F, 4, (int64_t[]){CHANNELS, CHANNELS, SPIN, SPIN});
  double (*element)[SPIN][CHANNELS][CHANNELS] = w.host;
  for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
    for (int p = 0; p < SPIN; p++)
      for (int s = 0; s < SPIN; s++) element[p][s][terms[i].to][terms[i].from] = terms[i].matrix[p][s];
  to_device(handle, &w);
  return w;
}

static Tensor idle_environment(cutensorHandle_t handle, int channel) {
  Tensor environment = zeros(handle, CUDA_R_64F, 3, (int64_t[]){BOND, CHANNELS, BOND});
  double (*element)[CHANNELS][BOND] = environment.host;
  for (int i = 0; i < BOND; i++) element[i][channel][i] = 1;
  to_device(handle, &environment);
  return environment;
}

static double dot(const Tensor *x, const Tensor *y) {
  double sum = 0;
  for (size_t i = 0; i < x->elements; i++) sum += ((double *)x->host)[i] * ((double *)y->host)[i];
  return sum;
}

int main(void) {
  cutensorHandle_t handle = nullptr;
  check(cutensorCreate(&handle));
  const int64_t state_extent[] = {BOND, SPIN, SPIN, BOND};
  Tensor left = idle_environment(handle, 0), right = idle_environment(handle, CHANNELS - 1),
         w = heisenberg_operator(handle);
  Tensor x = random_tensor(handle, 4, state_extent), y = zeros(handle, CUDA_R_64F, 4, state_extent);

  const cutensorTensorDescriptor_t inputs[] = {left.desc, x.desc, w.desc, w.desc, right.desc};
  cutensorOperationDescriptor_t desc = nullptr;
  check(ricciCreateEinsum(handle, &desc, "awb,bstc,wvsp,vutq,duc->apqd", 5, inputs, y.desc, nullptr));
  Network hamiltonian = plan_network(handle, desc);

  /* y = (H - 1/4) x has no triplet left in it. Then x = H y. */
  check(ricciCopy(handle, y.device, x.device, x.bytes));
  contract(&hamiltonian, (const void *[]){left.device, x.device, w.device, w.device, right.device}, -0.25,
           y.device);
  contract(&hamiltonian, (const void *[]){left.device, y.device, w.device, w.device, right.device}, 0,
           x.device);
  to_host(handle, &x);
  to_host(handle, &y);
  printf("energy %.9f\n", dot(&y, &x) / dot(&y, &y));

  const Tensor all[] = {left, right, w, x, y};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) release(handle, &all[i]);
  release_network(&hamiltonian);
  check(cutensorDestroy(handle));
  return EXIT_SUCCESS;
}
