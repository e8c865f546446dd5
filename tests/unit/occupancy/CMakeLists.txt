if(HAVE_CUDA AND EXISTS ${CUDA_INCLUDE_DIR}/cuda_occupancy.h)
  add_unit_test(test_occupancy test_occupancy.c)
  target_include_directories(test_occupancy SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endif()
