# What only the CPU back end has. The suite runs on each of its instruction sets too.
ricci_test_program(test_cpu test_cpu.c)
target_link_libraries(test_cpu PRIVATE cutensor Threads::Threads)
add_test(NAME cpu-backend COMMAND test_cpu)
