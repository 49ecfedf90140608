/* AMX's instructions. GCC's intrinsics do not tell the compiler what memory they touch. */
#ifndef RICCI_CPU_KERNELS_AMX_H
#define RICCI_CPU_KERNELS_AMX_H

#define AMX_LOAD_CONFIG(config) __asm__ volatile("ldtilecfg %0" ::"m"(*(config)))
#define AMX_STORE_CONFIG(config) __asm__ volatile("sttilecfg %0" : "=m"(*(config)))
#define AMX_ZERO(to) __asm__ volatile("tilezero %%tmm" #to ::)
#define AMX_LOAD(to, from, pitch)                                                                            \
  __asm__ volatile("tileloadd (%0,%1), %%tmm" #to ::"r"(from), "r"((int64_t)(pitch)) : "memory")
/* For data that should not push other data out of the first-level cache. */
#define AMX_LOAD_ONCE(to, from, pitch)                                                                       \
  __asm__ volatile("tileloaddt1 (%0,%1), %%tmm" #to ::"r"(from), "r"((int64_t)(pitch)) : "memory")
#define AMX_STORE(to, pitch, from)                                                                           \
  __asm__ volatile("tilestored %%tmm" #from ", (%0,%1)" ::"r"(to), "r"((int64_t)(pitch)) : "memory")
/* sums[i][j] += the sum over k of the dot product of the pairs x[i][k] and y[k][j]. */
#define AMX_ADD_PRODUCT(sums, x, y) __asm__ volatile("tdpbf16ps %%tmm" #y ", %%tmm" #x ", %%tmm" #sums ::)

#endif
