# Nothing here is built by default: the target `tests` builds it all.
add_custom_target(tests)
add_compile_definitions(_GNU_SOURCE)
set(emulator_folder ${PROJECT_BINARY_DIR}/emulator)

function(ricci_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE cmocka m)
  add_dependencies(tests ${name})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_subdirectory(emulator)
  add_dependencies(tests emulator)
endif()
add_subdirectory(planner)
add_subdirectory(programs)
add_subdirectory(suite)
