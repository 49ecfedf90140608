/* The quadratic ring term of CCSD, R[i,j,a,b] = sum of V[k,l,c,d] T[i,k,a,c] T[j,l,b,d]. As written it takes
 * o^4 v^4 steps; in Ricci's order, twice o^3 v^3. */
#include <math.h>

#include "network.h"

enum { OCCUPIED = 6, VIRTUAL = 24 };

static double at(const Tensor *tensor, int i, int j, int a, int b) {
  return ((double *)tensor->host)[i + OCCUPIED * (j + OCCUPIED * (a + VIRTUAL * b))];
}

static double by_plain_loop(const Tensor *v, const Tensor *t, int i, int j, int a, int b) {
  double sum = 0;
  for (int k = 0; k < OCCUPIED; k++)
    for (int l = 0; l < OCCUPIED; l++)
      for (int c = 0; c < VIRTUAL; c++)
        for (int d = 0; d < VIRTUAL; d++) sum += at(v, k, l, c, d) * at(t, i, k, a, c) * at(t, j, l, b, d);
  return sum;
}

int main(void) {
  cutensorHandle_t handle = nullptr;
  check(cutensorCreate(&handle));
  const int64_t extent[] = {OCCUPIED, OCCUPIED, VIRTUAL, VIRTUAL};
  Tensor v = random_tensor(handle, 4, extent), t = random_tensor(handle, 4, extent),
         r = zeros(handle, CUDA_R_64F, 4, extent);

  cutensorOperationDescriptor_t desc = nullptr;
  check(ricciCreateEinsum(handle, &desc, "klcd,ikac,jlbd->ijab", 3,
                          (cutensorTensorDescriptor_t[]){v.desc, t.desc, t.desc}, r.desc, nullptr));
  Network term = plan_network(handle, desc);
  char description[2048];
  check(ricciDescribePlan(term.plan, description, sizeof description, nullptr));
  printf("%s", description);

  contract(&term, (const void *[]){v.device, t.device, t.device}, 0, r.device);
  to_host(handle, &r);
  const double got = at(&r, 1, 2, 3, 4), wanted = by_plain_loop(&v, &t, 1, 2, 3, 4);
  printf("R[1,2,3,4] is %.12f, and by a plain loop %.12f\n", got, wanted);

  release(handle, &v);
  release(handle, &t);
  release(handle, &r);
  release_network(&term);
  check(cutensorDestroy(handle));
  return fabs(got - wanted) < 1e-10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
