set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

if(HAVE_CUDA AND NVCC AND NVTX_INCLUDE_DIR)
  add_nvcc_program(heat-cuda cuda/heat.cu)
  add_nvcc_program(stalls-cuda cuda/stalls.cu)
  add_nvcc_program(roofline-cuda cuda/roofline.cu)
  file(GLOB twins CONFIGURE_DEPENDS findings/*.cuh)
  add_nvcc_program(twins findings/twins.cu ${twins})
endif()

find_library(OPENCL_LIBRARY OpenCL)
if(HAVE_OPENCL AND OPENCL_LIBRARY)
  add_executable(heat-opencl opencl/heat.c)
  target_include_directories(heat-opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
  target_compile_options(heat-opencl PRIVATE -g)
  target_link_libraries(heat-opencl PRIVATE ${OPENCL_LIBRARY} m)
endif()

# `kernpath doctor --check level-zero` runs this one, so it lies beside the agent.
find_library(LEVEL_ZERO_LOADER ze_loader)
if(HAVE_LEVEL_ZERO AND LEVEL_ZERO_LOADER)
  add_executable(level-zero-check level_zero/check.c)
  set_target_properties(level-zero-check PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} SKIP_BUILD_RPATH ON)
  target_include_directories(level-zero-check SYSTEM PRIVATE ${LEVEL_ZERO_INCLUDE_DIR})
  target_link_libraries(level-zero-check PRIVATE ${LEVEL_ZERO_LOADER})
  install(TARGETS level-zero-check RUNTIME DESTINATION lib/kernpath)
endif()

add_library(count_calls MODULE subscriber/count_calls.c)
set_target_properties(count_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_include_directories(count_calls PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(count_calls PRIVATE xptifw Threads::Threads)
