/* One amplitude of a circuit on a grid of 30 qubits, without its state of 2^30 numbers. The circuit is random
 * gates and then their inverses, so the amplitude of the state that it started in is 1. */
#include <complex.h>
#include <math.h>

#include "network.h"

enum { ROWS = 5, COLUMNS = 6, QUBITS = ROWS * COLUMNS, LAYERS = 4 };
enum { MOST_GATES = LAYERS * QUBITS / 2, MOST_INPUTS = 2 * (MOST_GATES + QUBITS) };

typedef struct {
  Tensor tensor; /* [in, in, out, out] */
  int qubit[2];
} Gate;

/* A label for each stretch of a qubit's wire. */
typedef struct {
  uint32_t count;
  cutensorTensorDescriptor_t desc[MOST_INPUTS];
  const void *data[MOST_INPUTS];
  cutensorOperator_t op[MOST_INPUTS];
  int32_t label[MOST_INPUTS][4], wire[QUBITS], labels;
  const int32_t *modes[MOST_INPUTS];
} Circuit;

/* A rotation of each qubit, then a controlled Z. */
static Gate random_gate(cutensorHandle_t handle, int first, int second) {
  Gate gate = {zeros(handle, CUDA_C_64F, 4, (int64_t[]){2, 2, 2, 2}), {first, second}};
  double complex rotation[2][2][2], (*matrix)[4] = gate.tensor.host;
  for (int i = 0; i < 2; i++) {
    const double angle = 2 * M_PI * drand48();
    const double complex phase = cexp(2 * M_PI * I * drand48());
    rotation[i][0][0] = rotation[i][1][1] = cos(angle);
    rotation[i][0][1] = -conj(phase) * sin(angle);
    rotation[i][1][0] = phase * sin(angle);
  }
  for (int out = 0; out < 4; out++)
    for (int in = 0; in < 4; in++)
      matrix[out][in] = (out == 3 ? -1 : 1) * rotation[0][out % 2][in % 2] * rotation[1][out / 2][in / 2];
  to_device(handle, &gate.tensor);
  return gate;
}

/* Layers join neighbours across and down in turn, from even places and then from odd ones. */
static int random_gates(cutensorHandle_t handle, Gate *gates) {
  int count = 0;
  for (int layer = 0; layer < LAYERS; layer++)
    for (int qubit = 0; qubit < QUBITS; qubit++) {
      const int down = layer % 2, place = down ? qubit / COLUMNS : qubit % COLUMNS;
      if (place % 2 == layer / 2 % 2 && place + 1 < (down ? ROWS : COLUMNS))
        gates[count++] = random_gate(handle, qubit, qubit + (down ? COLUMNS : 1));
    }
  return count;
}

static int32_t *add_input(Circuit *circuit, const Tensor *tensor, cutensorOperator_t op) {
  const uint32_t i = circuit->count++;
  circuit->desc[i] = tensor->desc;
  circuit->data[i] = tensor->device;
  circuit->op[i] = op;
  circuit->modes[i] = circuit->label[i];
  return circuit->label[i];
}

/* The inverse is the same tensor, conjugated, and entered from the other side. */
static void add_gate(Circuit *circuit, const Gate *gate, int inverse) {
  int32_t *label = add_input(circuit, &gate->tensor, inverse ? CUTENSOR_OP_CONJ : CUTENSOR_OP_IDENTITY);
  for (int i = 0; i < 2; i++) {
    label[2 * inverse + i] = circuit->wire[gate->qubit[i]];
    label[2 * !inverse + i] = circuit->wire[gate->qubit[i]] = circuit->labels++;
  }
}

static void end_wires(Circuit *circuit, const Tensor *state) {
  for (int qubit = 0; qubit < QUBITS; qubit++)
    *add_input(circuit, state, CUTENSOR_OP_IDENTITY) = circuit->wire[qubit];
}

int main(void) {
  cutensorHandle_t handle = nullptr;
  check(cutensorCreate(&handle));
  Tensor zero_state = zeros(handle, CUDA_C_64F, 1, (int64_t[]){2}),
         amplitude = zeros(handle, CUDA_C_64F, 0, nullptr);
  *(double complex *)zero_state.host = 1;
  to_device(handle, &zero_state);
  Gate gates[MOST_GATES];
  const int gate_count = random_gates(handle, gates);

  static Circuit circuit;
  for (int qubit = 0; qubit < QUBITS; qubit++) circuit.wire[qubit] = circuit.labels++;
  end_wires(&circuit, &zero_state);
  for (int i = 0; i < gate_count; i++) add_gate(&circuit, &gates[i], 0);
  for (int i = gate_count - 1; i >= 0; i--) add_gate(&circuit, &gates[i], 1);
  end_wires(&circuit, &zero_state);

  cutensorOperationDescriptor_t desc = nullptr;
  check(ricciCreateNetwork(handle, &desc, circuit.count, circuit.desc, circuit.modes, amplitude.desc, nullptr,
                           &(ricciNetworkOptions_t){.ops = circuit.op}));
  Network network = plan_network(handle, desc);
  contract(&network, circuit.data, 0, amplitude.device);
  to_host(handle, &amplitude);
  const double complex value = *(double complex *)amplitude.host;
  printf("%u tensors: the amplitude is %.9f%+.9fi\n", circuit.count, creal(value), cimag(value));

  for (int i = 0; i < gate_count; i++) release(handle, &gates[i].tensor);
  release(handle, &zero_state);
  release(handle, &amplitude);
  release_network(&network);
  check(cutensorDestroy(handle));
  return EXIT_SUCCESS;
}
