# The layers above the back ends, on a device whose candidates and clock the tests control.
ricci_test_program(test_planner main.c fake.c product.c cache_file.c selection.c tuning.c)
use_library_objects(test_planner "base|problem|plan|network|sparse|api")
add_test(NAME planner COMMAND test_planner)

# The GPU's own check for a capture, against the mock driver.
if(NOT TARGET mock_driver)
  return()
endif()
ricci_test_program(test_capture capture.c)
use_library_objects(test_capture "base/|cuda/context|cuda/driver|cuda/services")
target_link_libraries(test_capture PRIVATE mock_driver)
add_test(NAME capture COMMAND test_capture)
