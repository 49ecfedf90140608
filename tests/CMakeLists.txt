add_custom_target(tests)
