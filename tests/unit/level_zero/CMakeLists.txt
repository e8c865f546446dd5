add_unit_test(test_tick_clock test_tick_clock.c
  ${PROJECT_SOURCE_DIR}/src/agent/level_zero/tick_clock.c)
