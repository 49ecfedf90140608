file(GLOB sources CONFIGURE_DEPENDS *.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(cutensorMp SHARED ${sources} ../base/library.c ../base/text.c ../cuda/context.c ../cuda/driver.c ../mg/lanes.c)
target_link_libraries(cutensorMp PUBLIC cutensor PRIVATE distributed Threads::Threads ${CMAKE_DL_LIBS})
# As libcutensorMg, it needs the libcutensor beside it.
target_link_options(cutensorMp PRIVATE LINKER:--version-script=${exports} ${all_symbols_defined} LINKER:--disable-new-dtags)
set_target_properties(cutensorMp PROPERTIES SOVERSION 2 LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)
