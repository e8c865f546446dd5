add_unit_test(test_cubin test_cubin.c)
target_compile_definitions(test_cubin PRIVATE CUBINS="${PROJECT_BINARY_DIR}/tests/cubins")
