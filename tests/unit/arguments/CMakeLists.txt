set(sources arguments/copier.c arguments/signature.c stack/peek.c stack/stack_memory.c)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/src/agent/)
add_unit_test(test_arguments test_arguments.c ${sources})
