# What libraries over several devices share. Each gets its own copy of the core's private helpers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(distributed STATIC ${sources} ../api/dtype.c ../api/objects.c ../base/scalar.c ../problem/tensor.c)
target_include_directories(distributed PUBLIC ..)
target_compile_definitions(distributed PUBLIC _GNU_SOURCE)
target_link_libraries(distributed PUBLIC cutensor m)
