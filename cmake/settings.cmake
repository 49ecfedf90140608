# Options, and the flags that all host code shares.
set(least_GNU 16)
set(least_Clang 22)
if(NOT CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL "${least_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "${CMAKE_C_COMPILER} is version ${CMAKE_C_COMPILER_VERSION}: "
                      "set CC to GCC ${least_GNU}, Clang ${least_Clang} or later, and use a new build folder")
endif()

find_program(RICCI_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(RICCI_NVCC)
  set(nvcc_found ON)
else()
  set(nvcc_found OFF)
endif()
option(RICCI_CUDA "Compile the GPU kernels" ${nvcc_found})
set(RICCI_CUDA_TARGETS "90a;80" CACHE STRING
    "GPU code to embed: 90a, 80 (with PTX for newer cards), or 'emulator' alone, which needs no nvcc")
option(RICCI_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(RICCI_FUZZ "Build the fuzz targets for libFuzzer, which needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# A build folder can be copied elsewhere and still run.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})

add_compile_options(-Wall -Wextra $<$<COMPILE_LANGUAGE:C>:-Wshadow>)
if(RICCI_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # This check moves locals to a second stack. JIT cannot paint that one, and each emulated thread would map its own.
  add_compile_options($<$<C_COMPILER_ID:GNU>:--param=asan-use-after-return=0>
                      $<$<C_COMPILER_ID:Clang>:-fsanitize-address-use-after-return=never>)
  add_link_options(-fsanitize=address,undefined)
else()
  # Clang leaves a sanitizer's symbols for the program to define.
  set(all_symbols_defined LINKER:--no-undefined)
endif()
if(RICCI_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link -Wno-pass-failed)
endif()
