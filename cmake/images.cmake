# Compiles each image of src/cuda/kernels/images.cmake to a fat binary, and embeds them all in the target
# gpu_images. The tests read the same list back from the RICCI_IMAGE* global properties.
set(kernel_folder ${PROJECT_SOURCE_DIR}/src/cuda/kernels)
set(image_folder ${PROJECT_BINARY_DIR}/images)
set(nvcc_target_90a -gencode=arch=compute_90a,code=sm_90a)
set(nvcc_target_80 -gencode=arch=compute_80,code=[sm_80,compute_80])
# These kernels spend many instructions on tables and switches. The others gain too little from JIT.
set(specialised_sources "^(stream/(copy|map|fold)|contract/(box|conveyor))")
file(MAKE_DIRECTORY ${image_folder})

set(toolkit_version 0)
if(RICCI_CUDA AND NOT RICCI_CUDA_TARGETS STREQUAL "emulator")
  if(NOT RICCI_NVCC)
    message(FATAL_ERROR "RICCI_CUDA needs nvcc: install the CUDA toolkit, or configure with -DRICCI_CUDA=OFF")
  endif()
  execute_process(COMMAND ${RICCI_NVCC} --version OUTPUT_VARIABLE banner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "release ([0-9]+)\\.([0-9]+)" release "${banner}")
  math(EXPR toolkit_version "1000 * ${CMAKE_MATCH_1} + 10 * ${CMAKE_MATCH_2}")
  if(toolkit_version LESS 12010)
    message(FATAL_ERROR "${RICCI_NVCC} is ${release}: install CUDA 12.1 or later, or configure with -DRICCI_CUDA=OFF")
  endif()
endif()

function(compile_image fatbin source defines targets)
  foreach(target IN LISTS targets)
    if(NOT nvcc_target_${target})
      message(FATAL_ERROR "RICCI_CUDA_TARGETS holds '${target}': use 90a, 80, both, or 'emulator' alone")
    endif()
    list(APPEND flags ${nvcc_target_${target}})
  endforeach()
  list(TRANSFORM defines PREPEND -D)
  # The host's compiler only preprocesses, so it may be newer than nvcc knows.
  list(APPEND flags -allow-unsupported-compiler)
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${RICCI_NVCC} -fatbin -Xfatbin=-compress-all -std=c++20 -Werror=all-warnings ${flags} ${defines}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -I${kernel_folder}/hardware
            -MD -MF ${fatbin}.d -o ${fatbin} ${source}
    DEPENDS ${source}
    DEPFILE ${fatbin}.d
    VERBATIM)
endfunction()

# ricci_image(NAME source.cu [DEFINES name=value...] [HOPPER_ONLY | HOPPER_ALWAYS])
function(ricci_image name source)
  cmake_parse_arguments(PARSE_ARGV 2 image "HOPPER_ONLY;HOPPER_ALWAYS" "" DEFINES)
  set(jit_source nullptr)
  if(source MATCHES ${specialised_sources})
    set(jit_source "\"cuda/kernels/${source}\"")
  endif()
  list(TRANSFORM image_DEFINES REPLACE "^([^=]+)=?(.*)$" "#define \\1 \\2\\\\n" OUTPUT_VARIABLE definitions)
  list(JOIN definitions "" definitions)
  cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${kernel_folder})
  set_property(GLOBAL APPEND PROPERTY RICCI_IMAGES ${name})
  set_property(GLOBAL PROPERTY RICCI_IMAGE_${name}_SOURCE ${source})
  set_property(GLOBAL PROPERTY RICCI_IMAGE_${name}_DEFINES ${image_DEFINES})
  set_property(GLOBAL PROPERTY RICCI_IMAGE_${name}_HOPPER_ONLY ${image_HOPPER_ONLY})
  if(NOT RICCI_CUDA)
    return()
  endif()

  if(RICCI_CUDA_TARGETS STREQUAL "emulator")
    # The emulator only has to tell the images apart.
    set(file ${image_folder}/${name}.txt)
    file(CONFIGURE OUTPUT ${file} CONTENT "Image ${name}, for the emulator alone\n")
  else()
    set(file ${image_folder}/${name}.fatbin)
    if(image_HOPPER_ONLY)
      set(RICCI_CUDA_TARGETS 90a)
    elseif(image_HOPPER_ALWAYS AND NOT 90a IN_LIST RICCI_CUDA_TARGETS)
      list(APPEND RICCI_CUDA_TARGETS 90a)
    endif()
    compile_image(${file} ${source} "${image_DEFINES}" "${RICCI_CUDA_TARGETS}")
  endif()
  set(image_files ${image_files} ${file} PARENT_SCOPE)
  set(bytes "alignas(64) static const unsigned char ${name}[] = {\n#embed \"${file}\"\n};\n")
  set(image_bytes "${image_bytes}${bytes}" PARENT_SCOPE)
  set(row "\"${name}\", ${name}, ${name} + sizeof ${name}, nullptr, ${jit_source}, \"${definitions}\"")
  set(image_rows "${image_rows}    {${row}},\n" PARENT_SCOPE)
endfunction()

include(${kernel_folder}/images.cmake)

configure_file(${CMAKE_CURRENT_LIST_DIR}/images.c.in ${image_folder}/images.c @ONLY)
set_source_files_properties(${image_folder}/images.c PROPERTIES OBJECT_DEPENDS "${image_files}")
add_library(gpu_images OBJECT ${image_folder}/images.c)
target_include_directories(gpu_images PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The sources too, for NVRTC, in the target jit_sources.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB_RECURSE jit_files CONFIGURE_DEPENDS ${kernel_folder}/*.h ${kernel_folder}/*.cuh ${kernel_folder}/*.cu
     ${src}/cuda/jit/device/* ${src}/base/*.h ${src}/problem/problem.h ${PROJECT_SOURCE_DIR}/include/cutensor/types.h)
set(jit_script ${CMAKE_CURRENT_LIST_DIR}/jit_sources.cmake)
add_custom_command(
  OUTPUT ${image_folder}/jit_sources.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${jit_files}" -DOUTPUT=${image_folder}/jit_sources.c -P ${jit_script}
  DEPENDS ${jit_files} ${jit_script}
  VERBATIM)
add_library(jit_sources OBJECT ${image_folder}/jit_sources.c)
target_include_directories(jit_sources PRIVATE ${src})
