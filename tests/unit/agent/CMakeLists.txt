add_unit_test(test_thread_clock test_thread_clock.c ${PROJECT_SOURCE_DIR}/src/agent/thread_clock.c)
