# The target `emulator`: a mock CUDA driver, and every image compiled for the host. To run a program on it:
#   LD_LIBRARY_PATH=build/emulator PROGRAM
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${emulator_folder})

add_library(emulator_core OBJECT alignment.c async.c block.c fiber.c mma.c warp.c)
target_include_directories(emulator_core PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_compile_options(emulator_core PRIVATE -O3 -fopenmp-simd -fno-math-errno)
target_link_libraries(emulator_core PUBLIC m)

add_library(mock_driver SHARED capture.c card.c context.c kernels.c late.c)
target_link_libraries(mock_driver PRIVATE emulator_core gpu_images Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(mock_blas SHARED cublaslt.c ../support/element.c)
target_include_directories(mock_blas PRIVATE .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(mock_blas PRIVATE -O2)
target_link_libraries(mock_blas PRIVATE mock_driver m)
set_target_properties(mock_blas PROPERTIES OUTPUT_NAME cublasLt SOVERSION 13)

add_library(host_kernel INTERFACE)
target_include_directories(host_kernel INTERFACE kernel .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_options(host_kernel INTERFACE -O1 -fsanitize=alignment -fno-sanitize-recover=alignment
                       -fno-strict-aliasing -ffp-contract=off -Wno-unknown-pragmas)

add_custom_target(emulator)
add_dependencies(emulator mock_driver mock_blas)
get_property(images GLOBAL PROPERTY RICCI_IMAGES)
foreach(name IN LISTS images)
  get_property(source GLOBAL PROPERTY RICCI_IMAGE_${name}_SOURCE)
  get_property(defines GLOBAL PROPERTY RICCI_IMAGE_${name}_DEFINES)
  get_property(hopper_only GLOBAL PROPERTY RICCI_IMAGE_${name}_HOPPER_ONLY)
  set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
  add_library(image_${name} MODULE ${source})
  target_compile_definitions(image_${name} PRIVATE ${defines} IMAGE_IS_HOPPER_ONLY=$<BOOL:${hopper_only}>)
  target_link_libraries(image_${name} PRIVATE host_kernel mock_driver)
  set_target_properties(image_${name} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
  add_dependencies(emulator image_${name})
endforeach()

set_source_files_properties(self_test.cu PROPERTIES LANGUAGE CXX)
ricci_test_program(test_emulator self_test.cu)
target_compile_definitions(test_emulator PRIVATE IMAGE_IS_HOPPER_ONLY=0)
target_link_libraries(test_emulator PRIVATE host_kernel emulator_core)
add_test(NAME emulator COMMAND test_emulator)
