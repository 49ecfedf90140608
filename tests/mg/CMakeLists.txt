file(GLOB sources CONFIGURE_DEPENDS *.c)
ricci_test_program(test_mg ${sources})
target_link_libraries(test_mg PRIVATE cutensorMg ${CMAKE_DL_LIBS})

add_test(NAME mg-cpu COMMAND test_mg 1500)
add_test(NAME mg-gpu COMMAND test_mg 500 1)
add_test(NAME mg-emulated COMMAND test_mg 400)
set_tests_properties(mg-cpu PROPERTIES ENVIRONMENT RICCI_DEVICE=cpu)
set_tests_properties(mg-gpu PROPERTIES ENVIRONMENT RICCI_DEVICE=gpu SKIP_RETURN_CODE 77)
set_tests_properties(mg-emulated PROPERTIES SKIP_RETURN_CODE 77
                     ENVIRONMENT "RICCI_DEVICE=gpu;RICCI_EMULATOR_COPIES=late;LD_LIBRARY_PATH=${emulator_folder}")
