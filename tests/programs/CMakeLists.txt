# The built library and programs, as seen from outside.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
cmake_path(GET RICCI_NVCC PARENT_PATH cuda_bin)
if(RICCI_SANITIZE)
  set(sanitizers -fsanitize=address,undefined)
endif()

add_test(NAME cli COMMAND ${here}/cli.sh $<TARGET_FILE:ricci>)
add_test(NAME exports COMMAND ${here}/exports.sh $<TARGET_FILE:cutensor> ${PROJECT_SOURCE_DIR}/include)
add_test(NAME headers COMMAND ${here}/headers.sh $<TARGET_FILE:cutensor> ${PROJECT_SOURCE_DIR}/include
                              ${cuda_bin}/../include ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${sanitizers})
add_test(NAME install COMMAND ${here}/install.sh ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/examples
                              ${CMAKE_COMMAND} ${CMAKE_C_COMPILER} ${sanitizers})
if(TARGET emulator)
  add_test(NAME environment COMMAND ${here}/environment.sh $<TARGET_FILE:ricci> ${emulator_folder} $<BOOL:${RICCI_CUDA}>)
endif()

add_test(NAME examples COMMAND ${here}/examples.sh ${PROJECT_BINARY_DIR}/examples)
add_dependencies(tests ricci ${examples})

find_package(Python3 3.10 QUIET)
add_test(NAME bench-scripts COMMAND ${Python3_EXECUTABLE} -B ${here}/test_bench.py)
if(NOT Python3_FOUND)
  set_tests_properties(bench-scripts PROPERTIES DISABLED ON)
endif()

# headers.sh compiles it; this tells clang-tidy how.
add_library(header_check OBJECT headers.c)
target_link_libraries(header_check PRIVATE cutensor)
