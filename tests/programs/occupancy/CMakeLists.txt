if(HAVE_CUDA AND NVCC)
  # PTX alone builds quickly, and the driver compiles it for any GPU.
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cuda_shapes)
  add_custom_command(OUTPUT ${program} DEPENDS shapes.cu
    COMMAND ${NVCC} -gencode=arch=compute_75,code=compute_75
            -o ${program} ${CMAKE_CURRENT_SOURCE_DIR}/shapes.cu)
  add_custom_target(cuda_shapes_program ALL DEPENDS ${program})
endif()
