/* Hopper's warpgroup products and bulk copies. The tests' emulator has a file of the same name. */
#pragma once

#include "hardware.cuh"

/* From global to shared memory, in multiples of 16 bytes. Counts as one arrival once they have landed. */
DEVICE void copy_bulk(void *to, const void *from, uint32_t bytes, Barrier *barrier) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)),
               "r"(bytes)
               : "memory");
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          shared_address(to)),
      "l"(from), "r"(bytes), "r"(shared_address(barrier))
      : "memory");
}

/* The reverse of load_matrices. */
template <bool TRANSPOSED>
DEVICE void store_matrices(void *row, const uint32_t (&words)[4]) {
#define STORE_MATRICES(how)                                                                                  \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" how                                                           \
               ".shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(row)),                                \
               "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])                                    \
               : "memory")
  if constexpr (TRANSPOSED)
    STORE_MATRICES(".trans");
  else
    STORE_MATRICES("");
}

/* Two rounded values in a word, the first in its low half. */
DEVICE uint32_t floats_to_f16(float low, float high) {
  uint32_t word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}
DEVICE uint32_t floats_to_bf16(float low, float high) {
  uint32_t word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

/* A matrix in shared memory is made of rows of 128 bytes, whose 16-byte units are exchanged by the row's low
 * three bits. A row is one line along the depth; or, transposed, one step across 64 lines, in panels of 64
 * steps. */
DEVICE uint64_t matrix_descriptor(const void *start) {
  constexpr uint64_t PANEL = 64 * 128 / 16, EIGHT_ROWS = 8 * 128 / 16, SWIZZLE_128 = 1;
  return shared_address(start) / 16 % (1 << 14) | PANEL << 16 | EIGHT_ROWS << 32 | SWIZZLE_128 << 62;
}

enum class Factors { F16, BF16, TF32 };

#define SUMS_8(i)                                                                                            \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]),                \
      "+f"(d[i + 6]), "+f"(d[i + 7])
#define SUMS_64(i)                                                                                           \
  SUMS_8(i), SUMS_8(i + 8), SUMS_8(i + 16), SUMS_8(i + 24), SUMS_8(i + 32), SUMS_8(i + 40), SUMS_8(i + 48),  \
      SUMS_8(i + 56)
#define FIRST_64                                                                                             \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"                                                   \
  "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"                                         \
  "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"                                         \
  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define SECOND_64                                                                                            \
  "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,"                                         \
  "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,"                                         \
  "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,"                             \
  "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define WGMMA_INPUTS "l"(a), "l"(b), "r"((int)adds), "n"((int)A_TRANSPOSED), "n"((int)B_TRANSPOSED)
#define WGMMA_128(types, transposes)                                                                         \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128" types           \
               " {" FIRST_64 "}, %64, %65, p, 1, 1" transposes "; }"                                         \
               : SUMS_64(0)                                                                                  \
               : WGMMA_INPUTS)
#define WGMMA_256(types, transposes)                                                                         \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %130, 0; wgmma.mma_async.sync.aligned.m64n256" types          \
               " {" FIRST_64 "," SECOND_64 "}, %128, %129, p, 1, 1" transposes "; }"                         \
               : SUMS_64(0), SUMS_64(64)                                                                     \
               : WGMMA_INPUTS)

/* Starts d = a b, or d += a b, over 64 rows, 2 SUMS columns and 32 bytes of depth. Warp w of the four has
 * rows 16 w onwards, and each four sums are a fragment of 8 columns, as in hardware.cuh. */
template <Factors FACTORS, bool A_TRANSPOSED = false, bool B_TRANSPOSED = false, int SUMS>
DEVICE void warpgroup_multiply(float (&d)[SUMS], uint64_t a, uint64_t b, bool adds) {
  if constexpr (SUMS == 64) {
    if constexpr (FACTORS == Factors::F16) WGMMA_128("k16.f32.f16.f16", ", %67, %68");
    if constexpr (FACTORS == Factors::BF16) WGMMA_128("k16.f32.bf16.bf16", ", %67, %68");
    if constexpr (FACTORS == Factors::TF32) WGMMA_128("k8.f32.tf32.tf32", "");
  } else {
    static_assert(SUMS == 128);
    if constexpr (FACTORS == Factors::F16) WGMMA_256("k16.f32.f16.f16", ", %131, %132");
    if constexpr (FACTORS == Factors::BF16) WGMMA_256("k16.f32.bf16.bf16", ", %131, %132");
    if constexpr (FACTORS == Factors::TF32) WGMMA_256("k8.f32.tf32.tf32", "");
  }
}

/* Products go between these two, as one group. */
DEVICE void warpgroup_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void warpgroup_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING>
DEVICE void warpgroup_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

/* Keeps the compiler from moving uses of the sums across this point. */
template <int SUMS>
DEVICE void pin_sums(float (&d)[SUMS]) {
#pragma unroll
  for (float &sum : d) asm volatile("" : "+f"(sum)::"memory");
}
