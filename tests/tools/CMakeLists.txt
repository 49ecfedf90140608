# The command, the examples and the benchmark's scripts, as people run them.
add_dependencies(tests ricci example_contraction example_views)

function(expect_output name pattern)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}" ENVIRONMENT RICCI_DEVICE=cpu)
endfunction()

expect_output(example-contraction "^ +70 .* 2734\n$" example_contraction)
expect_output(example-views "^6 5 4\n$" example_views)

foreach(type f16 BF16 float c32 complex128 i8 u64 f32,c32,c64)
  expect_output(cli-type-${type} ": right\n" ricci bench "ab k, k c -> cab" a = 20, b=3 c=17 k=50 --type ${type})
endforeach()
expect_output(cli-permute "map in f32.*: right\n" ricci bench abc->cab *=9 --type f16 --compute 16f)
expect_output(cli-reduce "MAX over K.*: right\n" ricci bench abc->b *=9 --op MAX --workspace "16 MiB" --patient)
expect_output(cli-row-major "D\\[i=2 k=4\\].*K +3 +1 +4 " ricci explain ij,jk i=2 j=3 k=4 --row-major)
expect_output(cli-model "candidates on NVIDIA A100" ricci explain ab->ba *=999 --gpu " SM_80 ")
expect_output(cli-info "device +CPU" ricci info)
expect_output(cli-help "FIRST letter of an operand is contiguous" ricci explain --help)

expect_output(cli-unquoted "quote the expression" ricci bench ab,bc-)
expect_output(cli-no-extent "mode 'b' has no extent" ricci bench ab->a a=2)
expect_output(cli-bad-extent "cannot read 'b=1e3'" ricci bench ab->a a=2 b=1e3)
expect_output(cli-stray-extent "has no mode 'z'" ricci bench ab->a *=2 z=2)
expect_output(cli-type-count "one type, or 3" ricci bench ab,b->a *=2 --type f32,f64)
expect_output(cli-refused "needs a complex output" ricci bench ab->a *=2 --type c32,f32)

find_package(Python3 3.10 QUIET)
add_test(NAME bench-scripts COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_bench.py)
if(NOT Python3_FOUND)
  set_tests_properties(bench-scripts PROPERTIES DISABLED ON)
endif()
