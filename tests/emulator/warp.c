/* Instructions that move data between the lanes of a warp. */
#include <string.h>

#include "emulator.h"

typedef struct {
  uint32_t value, result;
  int source;
} Exchange;

static void meet(void *const[WARP_LANES]) {}

void emulator_sync_warp(void) { emulator_warp_operation(meet, nullptr); }

static uint32_t exchange(WarpOperation *operation, uint32_t value, int source) {
  Exchange arguments = {value, 0, source};
  emulator_warp_operation(operation, &arguments);
  return arguments.result;
}

static void shuffle(void *const lanes[WARP_LANES]) {
  for (int i = 0; i < WARP_LANES; i++) {
    Exchange *lane = lanes[i];
    const Exchange *source = lane ? lanes[lane->source & (WARP_LANES - 1)] : nullptr;
    if (lane) lane->result = source ? source->value : ~0U;
  }
}

static void add_up(void *const lanes[WARP_LANES]) {
  uint32_t sum = 0;
  for (int i = 0; i < WARP_LANES; i++)
    if (lanes[i]) sum += ((Exchange *)lanes[i])->value;
  for (int i = 0; i < WARP_LANES; i++)
    if (lanes[i]) ((Exchange *)lanes[i])->result = sum;
}

uint32_t emulator_shuffle(uint32_t value, int lane) { return exchange(shuffle, value, lane); }
uint32_t emulator_warp_sum(uint32_t value) { return exchange(add_up, value, 0); }
uint32_t emulator_ballot(bool vote) {
  return emulator_warp_sum((uint32_t)vote << emulator_place.thread % WARP_LANES);
}

typedef struct {
  uint16_t row[8];
  uint32_t *words;
  bool transposed;
} MatrixLoad;

static void load_matrices(void *const lanes[WARP_LANES]) {
  MatrixLoad *const *load = (MatrixLoad *const *)lanes;
  for (int lane = 0; lane < WARP_LANES; lane++)
    if (!load[lane]) emulator_fault("load_matrices needs all lanes, but lane %d has exited", lane);
  for (int lane = 0; lane < WARP_LANES; lane++)
    for (int matrix = 0; matrix < 4; matrix++) {
      int g = lane / 4, pair = lane % 4 * 2, first = 8 * matrix;
      uint32_t half[2];
      for (int i = 0; i < 2; i++)
        half[i] = load[lane]->transposed ? load[first + pair + i]->row[g] : load[first + g]->row[pair + i];
      load[lane]->words[matrix] = half[0] | half[1] << 16;
    }
}

void emulator_load_matrices(uint32_t words[4], const void *row, bool transposed) {
  MatrixLoad load = {.transposed = transposed};
  load.words = words;
  emulator_check_shared(row, sizeof load.row, sizeof load.row, "load_matrices");
  memcpy(load.row, row, sizeof load.row);
  emulator_warp_operation(load_matrices, &load);
}

typedef struct {
  uint16_t *row;
  const uint32_t *words;
  bool transposed;
} MatrixStore;

static void store_matrices(void *const lanes[WARP_LANES]) {
  MatrixStore *const *store = (MatrixStore *const *)lanes;
  for (int lane = 0; lane < WARP_LANES; lane++)
    if (!store[lane]) emulator_fault("store_matrices needs all lanes, but lane %d has exited", lane);
  for (int lane = 0; lane < WARP_LANES; lane++)
    for (int i = 0; i < 8; i++) {
      int line = lane % 8, g = store[lane]->transposed ? i : line, place = store[lane]->transposed ? line : i;
      store[lane]->row[i] = (uint16_t)(store[4 * g + place / 2]->words[lane / 8] >> place % 2 * 16);
    }
}

void emulator_store_matrices(void *row, const uint32_t words[4], bool transposed) {
  emulator_check_shared(row, 16, 16, "store_matrices");
  emulator_warp_operation(store_matrices, &(MatrixStore){row, words, transposed});
}
