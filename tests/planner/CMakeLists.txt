# The layers above the back ends, on a device whose candidates and clock the tests control.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB front_sources CONFIGURE_DEPENDS ${src}/base/*.c ${src}/problem/*.c ${src}/plan/*.c ${src}/network/*.c
     ${src}/sparse/*.c ${src}/api/*.c)
ricci_test_program(test_planner main.c fake.c product.c cache_file.c selection.c tuning.c ${front_sources})
target_include_directories(test_planner PRIVATE ${src} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(test_planner PRIVATE -O1)
target_link_libraries(test_planner PRIVATE Threads::Threads)
add_test(NAME planner COMMAND test_planner)

# The GPU's own check for a capture, against the mock driver.
if(NOT TARGET mock_driver)
  return()
endif()
ricci_test_program(test_capture capture.c ${src}/base/library.c ${src}/base/log.c ${src}/base/status.c ${src}/base/text.c
                   ${src}/cuda/context.c ${src}/cuda/driver.c ${src}/cuda/services.c)
target_include_directories(test_capture PRIVATE ${src} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_capture PRIVATE mock_driver Threads::Threads ${CMAKE_DL_LIBS})
add_test(NAME capture COMMAND test_capture)
