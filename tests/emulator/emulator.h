/* What a kernel compiled for the host sees of the emulator. kernel/hardware.cuh wraps it. */
#ifndef RICCI_TESTS_EMULATOR_H
#define RICCI_TESTS_EMULATOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { WARP_LANES = 32 };

/* An image exports one under the name of each kernel. */
typedef struct {
  void (*enter)(const void *parameters);
  size_t parameter_bytes;
  int max_threads;
  bool hopper_only;
} EmulatedKernel;

/* Where the running thread is. */
typedef struct {
  int thread, threads;
  uint32_t block, blocks;
  char *shared;
} EmulatorPlace;
extern EmulatorPlace emulator_place;

/* Ends the launch. The message becomes the text of the driver's error. */
void emulator_fault(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));
/* Faults unless the bytes lie in the block's shared memory and have that alignment. */
void emulator_check_shared(const void *pointer, size_t bytes, size_t alignment, const char *instruction);

void emulator_sync_block(void);
void emulator_sync_group(int barrier, int threads);
void emulator_arrive_at_group(int barrier, int threads);
void emulator_wait_for_earlier_kernels(void);
/* Faults if the launch may have started early and the block has not waited for the earlier kernel. */
void emulator_check_global_access(const char *instruction);

/* The first block of a cluster runs after the others. What they sent reaches it only when it asks, and must
 * be that many bytes. */
void emulator_send_to_first_block(void *to, const void *value, size_t bytes);
void emulator_deliver_mail(size_t bytes);

/* Once every live lane has come, one of them calls the operation with the arguments of all, NULL for a lane
 * that has exited. */
typedef void WarpOperation(void *const lanes[WARP_LANES]);
void emulator_warp_operation(WarpOperation *operation, void *arguments);

void emulator_sync_warp(void);
uint32_t emulator_shuffle(uint32_t value, int lane);
uint32_t emulator_ballot(bool vote);
uint32_t emulator_warp_sum(uint32_t value);
void emulator_load_matrices(uint32_t words[4], const void *row, bool transposed);
void emulator_store_matrices(void *row, const uint32_t words[4], bool transposed);

typedef enum { MMA_TF32, MMA_F16, MMA_BF16 } MmaFormat;
void emulator_mma_f32(MmaFormat format, float d[4], const uint32_t a[4], const uint32_t b[2]);
void emulator_mma_f64(double d[4], const double a[4], const double b[2]);
/* sum + a . b with the truncations of one tensor-core instruction. The depth is at most 16. */
float emulator_tensor_dot(float sum, const double a[], const double b[], int depth);

/* The source must be aligned even where it is not wanted. */
void emulator_copy_async(void *to, const void *from, int bytes, bool wanted);
void emulator_copy_commit(void);
void emulator_copy_wait(int pending_groups);

/* Shared memory is read only when the store is waited for, and never if it is not. */
void emulator_store_bulk(void *to, const void *from, uint32_t bytes);
void emulator_store_commit(void);
void emulator_store_wait(int pending_groups);

void emulator_barrier_init(uint64_t *state, int arrivals);
void emulator_barrier_arrive(const uint64_t *state);
void emulator_barrier_arrive_after_copies(const uint64_t *state);
void emulator_barrier_wait(const uint64_t *state, uint32_t parity);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
