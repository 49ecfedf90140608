/* Every special instruction that the kernels use. The tests' emulator has a file of the same name. */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

#define DEVICE __device__ __forceinline__
#define DEVICE_OUTLINED __device__ __noinline__

/* Opens a kernel's definition; its one argument is named `p`. */
#define KERNEL(name, Parameters, max_threads, min_blocks)                                                    \
  extern "C" __global__ void __launch_bounds__(max_threads, min_blocks)                                      \
      name(const __grid_constant__ Parameters p)

DEVICE int thread_index() { return (int)threadIdx.x; }
DEVICE int thread_count() { return (int)blockDim.x; }
DEVICE uint32_t block_index() { return blockIdx.x; }
DEVICE uint32_t block_count() { return gridDim.x; }

/* All shared memory is dynamic, so that the emulator can guard its end. */
DEVICE char *shared_memory() {
  extern __shared__ __align__(1024) char memory[];
  return memory;
}

DEVICE uint32_t shared_address(const void *pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

DEVICE char *shared_pointer(uint32_t address) {
  return static_cast<char *>(__cvta_shared_to_generic(address));
}

/* base + index in global memory. The compiler's own form of this takes four instructions, not one. */
template <typename T>
DEVICE T *global_element(T *base, int index) {
  T *element;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(element) : "r"(index), "n"((int)sizeof(T)), "l"(base));
  __builtin_assume(__isGlobal(element));
  return element;
}

DEVICE void sync_block() { __syncthreads(); }
DEVICE void sync_warp() { __syncwarp(); }
/* Barrier 1 to 15, among that many threads in whole warps. */
DEVICE void sync_group(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/* Counts this thread among them without waiting. */
DEVICE void arrive_at_group(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/* The whole warp takes part. */
DEVICE uint32_t shuffle_word(uint32_t value, int lane) { return __shfl_sync(~0U, value, lane); }
DEVICE uint32_t shuffle_xor_word(uint32_t value, int mask) { return __shfl_xor_sync(~0U, value, mask); }
DEVICE uint32_t warp_ballot(bool vote) { return __ballot_sync(~0U, vote); }
DEVICE uint32_t warp_sum(uint32_t value) { return __reduce_add_sync(~0U, value); }
DEVICE uint32_t warp_or(uint32_t value) { return __reduce_or_sync(~0U, value); }

/* Lets the next kernel of the stream begin its own set-up. */
DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Does that too, once it has waited for the previous one's writes. */
DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  let_next_kernel_start();
}

/* Starts a copy of 4, 8 or 16 aligned bytes from global to shared memory. Unless wanted, it writes zeros and
 * reads nothing. Copies that bypass the L1 cache share a request only if they land side by side. */
template <int BYTES, bool BYPASSES_L1 = BYTES == 16>
DEVICE void copy_async(void *to, const void *from, bool wanted) {
  if constexpr (BYPASSES_L1)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
                 "r"(wanted ? 16 : 0));
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)), "l"(from),
                 "n"(BYTES), "r"(wanted ? BYTES : 0));
}
/* The same, but unless wanted it does nothing, and it asks L2 for the whole line. These take no branch, which
 * would hold up the next access. */
#define IF_WANTED(instruction) "{ .reg .pred w; setp.ne.u32 w, %2, 0; @w " instruction "; }"
template <int BYTES>
DEVICE void copy_async_if(void *to, const void *from, bool wanted) {
  if constexpr (BYTES == 16)
    asm volatile(IF_WANTED("cp.async.cg.shared.global.L2::128B [%0], [%1], 16")::"r"(shared_address(to)),
                 "l"(from), "r"((int)wanted));
  else
    asm volatile(IF_WANTED("cp.async.ca.shared.global.L2::128B [%0], [%1], %3")::"r"(shared_address(to)),
                 "l"(from), "r"((int)wanted), "n"(BYTES));
}
/* From global memory and to shared memory, for 1 or 2 bytes. What is not wanted is 0. */
template <typename Bits>
DEVICE Bits load_if(const Bits *from, bool wanted) {
  uint16_t bits = 0;
  if constexpr (sizeof(Bits) == 1)
    asm volatile(IF_WANTED("ld.global.u8 %0, [%1]") : "+h"(bits) : "l"(from), "r"((int)wanted));
  else
    asm volatile(IF_WANTED("ld.global.u16 %0, [%1]") : "+h"(bits) : "l"(from), "r"((int)wanted));
  return (Bits)bits;
}
template <typename Bits>
DEVICE void store_shared_if(Bits *to, Bits bits, bool wanted) {
  if constexpr (sizeof(Bits) == 1)
    asm volatile(IF_WANTED("st.shared.u8 [%0], %1")::"r"(shared_address(to)), "h"((uint16_t)bits),
                 "r"((int)wanted));
  else
    asm volatile(IF_WANTED("st.shared.u16 [%0], %1")::"r"(shared_address(to)), "h"((uint16_t)bits),
                 "r"((int)wanted));
}
/* Like copy_async<16>, but reads only the first `bytes` and writes zeros for the rest. */
DEVICE void copy_async_part(void *to, const void *from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(bytes));
}
DEVICE void copy_async_commit() { asm volatile("cp.async.commit_group;"); }
/* Waits until at most that many of this thread's committed groups are unfinished. */
template <int PENDING>
DEVICE void copy_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

/* Makes what this thread wrote to shared memory visible to bulk stores and to warpgroup products. */
DEVICE void fence_for_async_readers() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}
/* Starts a copy from shared to global memory, in aligned multiples of 16 bytes. Only Hopper's plans use it,
 * but they may meet older PTX. */
DEVICE void store_bulk(void *to, const void *from, uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to),
               "r"(shared_address(from)), "r"(bytes)
               : "memory");
#else
#pragma unroll 1
  for (uint32_t i = 0; i < bytes / 16; i++) static_cast<uint4 *>(to)[i] = static_cast<const uint4 *>(from)[i];
#endif
}
DEVICE void store_bulk_commit() {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
#endif
}
/* Waits until at most that many of this thread's committed groups have yet to read shared memory. A thread
 * must wait for all before it exits. */
template <int PENDING>
DEVICE void store_bulk_wait() {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
#endif
}

/* A barrier in shared memory. Its phase flips each time the expected number of arrivals is reached. */
struct Barrier {
  uint64_t state;
};
DEVICE void barrier_init(Barrier *barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}
DEVICE void barrier_arrive(Barrier *barrier) {
  asm volatile("{ .reg .b64 t; mbarrier.arrive.shared.b64 t, [%0]; }" ::"r"(shared_address(barrier))
               : "memory");
}
/* Counts as one arrival once this thread's earlier asynchronous copies have landed. */
DEVICE void barrier_arrive_after_copies(Barrier *barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(barrier)) : "memory");
}
/* Waits until the phase of that parity is over. A new barrier is in phase 0, so parity 1 passes at once. */
DEVICE void barrier_wait(Barrier *barrier, uint32_t parity) {
#if __CUDA_ARCH__ >= 900
#define BARRIER_PROBE "mbarrier.try_wait.parity.shared.b64"
#else
#define BARRIER_PROBE "mbarrier.test_wait.parity.shared.b64"
#endif
  asm volatile("{ .reg .pred over; again: " BARRIER_PROBE
               " over, [%0], %1; @!over bra again; }" ::"r"(shared_address(barrier)),
               "r"(parity)
               : "memory");
}

/* Moves registers between the warpgroups of a block, where the hardware can. */
template <int REGISTERS>
DEVICE void registers_grow() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
#endif
}
template <int REGISTERS>
DEVICE void registers_shrink() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
#endif
}

/* Warp-wide d += a b on the tensor cores, with a 16 x 8 result. With g = lane / 4 and t = lane % 4, d holds
 * (row, column) = (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1). */

/* Depth 8. a holds (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4); b holds (t, g), (t + 4, g). */
DEVICE void mma_f64(double (&d)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; i++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(d[i % 2 * 2]), "+d"(d[i % 2 * 2 + 1])
        : "d"(a[i]), "d"(b[i / 2]));
#endif
}

#define MMA_INTO_F32(shape_and_types)                                                                        \
  asm("mma.sync.aligned." shape_and_types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"           \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                       \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

/* The same layout. The low 13 bits of each operand are ignored. */
DEVICE void mma_tf32(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  MMA_INTO_F32("m16n8k8.row.col.f32.tf32.tf32.f32");
}
/* The same layout at depth 16: each word holds two consecutive steps. */
DEVICE void mma_f16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  MMA_INTO_F32("m16n8k16.row.col.f32.f16.f16.f32");
}
DEVICE void mma_bf16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  MMA_INTO_F32("m16n8k16.row.col.f32.bf16.bf16.f32");
}

DEVICE uint32_t round_to_tf32(float value) {
  uint32_t bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

/* Loads four 8 x 8 matrices of 16-bit elements from shared memory. Lane 8i + r gives the address of the
 * 16-byte row r of matrix i. Word i gets elements 2t and 2t + 1 of its row g, or of its column g if
 * transposed. */
template <bool TRANSPOSED>
DEVICE void load_matrices(uint32_t (&words)[4], const void *row) {
  if constexpr (TRANSPOSED)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(row))
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared_address(row))
                 : "memory");
}

/* NaN if either is. */
DEVICE float max_or_nan(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
DEVICE float min_or_nan(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

/* 16-bit floating point, as bits. Narrowing rounds to nearest even. */
DEVICE float f16_to_float(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
DEVICE float bf16_to_float(uint16_t bits) { return __uint_as_float((uint32_t)bits << 16); }
DEVICE uint16_t float_to_f16(float value) { return __half_as_ushort(__float2half_rn(value)); }
DEVICE uint16_t float_to_bf16(float value) { return __bfloat16_as_ushort(__float2bfloat16_rn(value)); }
DEVICE uint16_t double_to_f16(double value) { return __half_as_ushort(__double2half(value)); }
DEVICE uint16_t double_to_bf16(double value) { return __bfloat16_as_ushort(__double2bfloat16(value)); }
