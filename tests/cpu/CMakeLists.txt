# What only the CPU back end has. The suite runs on each of its instruction sets too.
foreach(name results setup threading)
  ricci_test_program(test_cpu_${name} test_${name}.c child.c)
  target_link_libraries(test_cpu_${name} PRIVATE cutensor Threads::Threads)
  add_test(NAME cpu-${name} COMMAND test_cpu_${name})
endforeach()

# The moves are internal, so this program has its own copy of them.
set(src ${PROJECT_SOURCE_DIR}/src)
ricci_test_program(test_moves test_moves.c ${src}/cpu/braid.c ${src}/cpu/butterfly.c
                   ${src}/cpu/isa.c ${src}/cpu/move.c
                   ${src}/cpu/permute.c ${src}/cpu/pool.c ${src}/cpu/stream.c ${src}/base/log.c
                   ${src}/base/status.c ${src}/base/text.c $<FILTER:$<TARGET_PROPERTY:cutensor,SOURCES>,INCLUDE,_kernels\\.dir/>)
target_include_directories(test_moves PRIVATE ${src} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_moves PRIVATE Threads::Threads $<$<BOOL:${RICCI_HAVE_LIBMVEC}>:mvec>)
add_test(NAME cpu-moves COMMAND test_moves)
