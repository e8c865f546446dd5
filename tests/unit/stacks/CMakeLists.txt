set(agent ${PROJECT_SOURCE_DIR}/src/agent/stack)
add_unit_test(test_stack_paths test_stack_paths.c)
add_unit_test(test_stack_names test_stack_names.c)
add_unit_test(test_peek test_peek.c ${agent}/peek.c)

# The paths test symbolizes its own functions.
target_compile_options(test_stack_paths PRIVATE -g)
