file(GLOB sources CONFIGURE_DEPENDS *.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(cutensorMg SHARED ${sources} ../base/library.c ../cuda/context.c ../cuda/driver.c)
target_link_libraries(cutensorMg PUBLIC cutensor PRIVATE distributed Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(cutensorMg PRIVATE LINKER:--version-script=${exports} ${all_symbols_defined})
# It needs the libcutensor beside it, which an RPATH, unlike a RUNPATH, finds before LD_LIBRARY_PATH's.
target_link_options(cutensorMg PRIVATE LINKER:--disable-new-dtags)
set_target_properties(cutensorMg PROPERTIES SOVERSION 2 LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)
