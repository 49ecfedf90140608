# The `ricci` package. Each file of tests runs on the array libraries that are installed, and names the others.
if(NOT TARGET python)
  message(WARNING "The Python package is not tested: Python 3.10 and its headers (python3-dev) were not found")
  return()
endif()
add_dependencies(tests python)
find_package(Python3 3.10 REQUIRED)

set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1 RICCI_LIBRARY=$<TARGET_FILE:cutensor>)
set(files ${CMAKE_CURRENT_SOURCE_DIR})
if(RICCI_SANITIZE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND environment LD_PRELOAD=${asan} ASAN_OPTIONS=detect_leaks=0)
  # The other libraries' C++ exceptions do not work beneath a preloaded sanitizer.
  set(files ${CMAKE_CURRENT_SOURCE_DIR}/test_numpy.py ${CMAKE_CURRENT_SOURCE_DIR}/test_sparse.py -k "not (torch or jax or cupy)")
endif()
add_test(NAME python COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${files})
set_tests_properties(python PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77)
