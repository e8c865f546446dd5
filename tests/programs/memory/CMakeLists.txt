if(NOT HAVE_CUDA)
  return()
endif()

# Linked against the double but with no path to it: the tests choose the driver.
set(CMAKE_SKIP_BUILD_RPATH ON)
add_executable(memory_scenes scenes.c ../cuda/gpu.c)
target_compile_options(memory_scenes PRIVATE -O0 -g)
target_link_libraries(memory_scenes PRIVATE cuda_double)
add_dependencies(memory_scenes cupti_double_12 cupti_double_13)
