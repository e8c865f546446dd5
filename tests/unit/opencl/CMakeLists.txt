add_unit_test(test_device_clock test_device_clock.c
  ${PROJECT_SOURCE_DIR}/src/agent/opencl/device_clock.c)
