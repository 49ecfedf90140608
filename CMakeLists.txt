cmake_minimum_required(VERSION 4.4)
project(Ricci LANGUAGES C)

# No loader searches it unasked, so a default installation hides no other cuTENSOR.
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT)
  set(CMAKE_INSTALL_PREFIX /opt/ricci CACHE PATH "Where to install" FORCE)
endif()
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The libraries' folder, within the prefix")
include(GNUInstallDirs)
include(cmake/settings.cmake)
include(cmake/images.cmake)
find_package(Threads REQUIRED)

file(GLOB library_sources CONFIGURE_DEPENDS
     src/base/*.c src/problem/*.c src/plan/*.c src/network/*.c src/sparse/*.c
     src/api/*.c src/cuda/*.c src/cuda/*/*.c)
set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)

add_library(cutensor SHARED ${library_sources})
target_include_directories(cutensor PRIVATE src PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(cutensor PRIVATE _GNU_SOURCE)
target_compile_options(cutensor PRIVATE -fno-semantic-interposition -fno-math-errno)
target_link_libraries(cutensor PRIVATE gpu_images jit_sources Threads::Threads ${CMAKE_DL_LIBS} m)
# Devices and threads last as long as the process, so the code must outlive a dlclose.
target_link_options(cutensor PRIVATE LINKER:-z,nodelete)
target_link_options(cutensor PRIVATE LINKER:--version-script=${exports})
set_target_properties(cutensor PROPERTIES SOVERSION 2 LINK_DEPENDS ${exports})
add_subdirectory(src/cpu)
add_subdirectory(src/distributed)
add_subdirectory(src/mg)
add_subdirectory(src/mp)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(ricci ${cli_sources})
target_include_directories(ricci PRIVATE src)
target_compile_definitions(ricci PRIVATE _GNU_SOURCE)
target_link_libraries(ricci PRIVATE cutensor m ${CMAKE_DL_LIBS})
add_dependencies(ricci cutensorMg cutensorMp)
# An RPATH, so that NVIDIA's library in LD_LIBRARY_PATH does not come first.
target_link_options(ricci PRIVATE LINKER:--disable-new-dtags)

file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM name)
  list(APPEND examples example_${name})
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE cutensor m)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()

include(cmake/install.cmake)
add_subdirectory(python)

# Only the tests need a C++ compiler.
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
