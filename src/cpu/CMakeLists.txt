# The CPU back end. The sources in kernels/ are compiled once for each instruction set and type of lane.
include(CheckLibraryExists)

file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(cutensor PRIVATE ${sources})

set(portable_flags)
set(avx2_flags -mavx2 -mfma -mf16c)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2 -mprefer-vector-width=512)
set(avx512bf16_flags ${avx512_flags} -mavx512bf16)
set(amx_flags ${avx512_flags})

set(f32_lane LANE_TYPE=float LANE_BYTES=4 LANE_IS_FLOAT=1)
set(pairs_lane ${f32_lane})
set(squares_lane ${f32_lane})
set(f64_lane LANE_TYPE=double LANE_BYTES=8 LANE_IS_FLOAT=1)
set(i32_lane LANE_TYPE=int32_t LANE_BYTES=4 LANE_IS_FLOAT=0)
set(u32_lane LANE_TYPE=uint32_t LANE_BYTES=4 LANE_IS_FLOAT=0)
set(i64_lane LANE_TYPE=int64_t LANE_BYTES=8 LANE_IS_FLOAT=0)
set(u64_lane LANE_TYPE=uint64_t LANE_BYTES=8 LANE_IS_FLOAT=0)

set(kernel_flags -fwrapv -fno-math-errno -fno-trapping-math -ffp-contract=fast -fopenmp-simd)
if(NOT RICCI_SANITIZE)
  # The kernels are unrolled by hand, so -O3 would add only compile time.
  list(APPEND kernel_flags $<$<CONFIG:Release>:-O2>)
endif()
check_library_exists(mvec _ZGVbN4v_tanhf "" RICCI_HAVE_LIBMVEC)

# Defines the table <isa>_<name>_kernels for each name, which is "move", "pairs", "squares" or a type of lane.
function(add_cpu_kernels isa)
  foreach(name IN LISTS ARGN)
    set(table ${isa}_${name}_kernels)
    add_library(${table} OBJECT kernels/$<IF:$<IN_LIST:${name},move$<SEMICOLON>pairs$<SEMICOLON>squares>,${name},arithmetic>.c)
    target_include_directories(${table} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(${table} PRIVATE KERNEL_TABLE=${table} ${${name}_lane}
                               $<$<BOOL:${RICCI_HAVE_LIBMVEC}>:HAVE_LIBMVEC>)
    target_compile_options(${table} PRIVATE ${kernel_flags} ${${isa}_flags})
    target_sources(cutensor PRIVATE $<TARGET_OBJECTS:${table}>)
  endforeach()
endfunction()

add_cpu_kernels(portable move f32 f64 i32 u32 i64 u64)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|amd64|AMD64")
  add_cpu_kernels(avx2 move f32 f64 i32 u32 i64 u64)
  add_cpu_kernels(avx512 move f32 f64)
  add_cpu_kernels(avx512bf16 pairs)
  add_cpu_kernels(amx squares)
endif()
