# An installation has the folders of NVIDIA's archive, include and lib, so its prefix serves as a CUTENSOR_ROOT.
include(CMakePackageConfigHelpers)
file(STRINGS include/ricci.h version_line REGEX "define RICCI_VERSION")
string(REGEX MATCH "[0-9.]+" ricci_version "${version_line}")

configure_file(cmake/keep-others.cmake.in keep-others.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/keep-others.cmake)

install(TARGETS cutensor cutensorMg cutensorMp EXPORT Ricci)
install(TARGETS ricci)
install(DIRECTORY include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Ricci)
install(EXPORT Ricci NAMESPACE Ricci:: FILE RicciConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(RicciConfigVersion.cmake VERSION ${ricci_version} COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/RicciConfigVersion.cmake DESTINATION ${package_folder})

# Its paths start from its own folder, so an installation can be moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ricci.pc.in ricci.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ricci.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
