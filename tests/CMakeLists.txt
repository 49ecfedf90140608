# Nothing here is built by default: the target `tests` builds it all.
add_custom_target(tests)
add_subdirectory(emulator)
add_dependencies(tests emulator)
