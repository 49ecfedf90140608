# The program is not linked to the library: each binding's tests load it their own way, in a process of their own.
file(GLOB sources CONFIGURE_DEPENDS *.c)
ricci_test_program(test_bindings ${sources})
target_include_directories(test_bindings PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_bindings PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(test_bindings cutensorMg)

set(by_path TENFERRO_CUTENSOR_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libcutensor.so.2)
foreach(binding baracuda julia singe tenferro)
  add_test(NAME binding-${binding} COMMAND test_bindings ${binding} $<TARGET_FILE:cutensor>
                                           ${PROJECT_SOURCE_DIR}/include)
endforeach()
set_tests_properties(binding-tenferro PROPERTIES ENVIRONMENT ${by_path})
set_tests_properties(binding-baracuda binding-singe PROPERTIES
                     ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
