# The `ricci` package. The target `python` leaves it ready to import from python/ in the build folder.
if(RICCI_PYTHON)
  set(required REQUIRED)
endif()
find_package(Python3 3.10 ${required} COMPONENTS Interpreter Development.Module)
if(NOT Python3_Development.Module_FOUND)
  return()
endif()

# The extension has a private copy of the library. One that it loaded as libcutensor.so.2 would take the place of
# NVIDIA's for CuPy in the same process, or be replaced by it.
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
Python3_add_library(python_native MODULE EXCLUDE_FROM_ALL ${sources} $<TARGET_OBJECTS:cutensor>
                    $<FILTER:$<TARGET_PROPERTY:cutensor,SOURCES>,INCLUDE,\\.o$>)
target_include_directories(python_native PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(python_native PRIVATE Py_LIMITED_API=0x030A0000)
get_target_property(libraries cutensor LINK_LIBRARIES)
target_link_libraries(python_native PRIVATE ${libraries})
target_link_options(python_native PRIVATE LINKER:--version-script=${exports})
set_target_properties(python_native PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so LINK_DEPENDS ${exports}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ricci)

file(GLOB modules CONFIGURE_DEPENDS ricci/*.py)
add_custom_target(python COMMAND ${CMAKE_COMMAND} -E copy_if_different ${modules} ricci DEPENDS python_native VERBATIM)

if(SKBUILD)
  install(TARGETS python_native DESTINATION ricci COMPONENT wheel)
  # A wheel can hold no links, so the libraries go in under their sonames alone.
  install(TARGETS ricci DESTINATION ricci/bin COMPONENT wheel)
  install(TARGETS cutensor cutensorMg cutensorMp LIBRARY DESTINATION ricci/lib COMPONENT wheel NAMELINK_SKIP)
endif()
