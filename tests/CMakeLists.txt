# Nothing here is built by default: the target `tests` builds it all.
add_custom_target(tests)
add_compile_definitions(_GNU_SOURCE)

function(ricci_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE cmocka m)
  add_dependencies(tests ${name})
endfunction()

add_subdirectory(planner)
add_subdirectory(tools)
add_subdirectory(emulator)
add_dependencies(tests emulator)

file(GLOB suite_sources CONFIGURE_DEPENDS support/*.c suite/*.c)
ricci_test_program(ricci-tests ${suite_sources})
target_link_libraries(ricci-tests PRIVATE cutensor Threads::Threads ${CMAKE_DL_LIBS})
