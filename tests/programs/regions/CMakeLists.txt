add_compile_options(-O0 -g)

# add_script_program(NAME SOURCE...): script.c over one GPU API.
function(add_script_program name)
  add_executable(${name} script.c second_unit.c ${ARGN})
  target_link_libraries(${name} PRIVATE kernpath_options Threads::Threads ${CMAKE_DL_LIBS})
  if(NVTX_INCLUDE_DIR)
    target_include_directories(${name} SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
    target_compile_definitions(${name} PRIVATE HAVE_NVTX)
  endif()
endfunction()

find_library(OPENCL_LIBRARY OpenCL)
if(HAVE_OPENCL AND OPENCL_LIBRARY)
  add_script_program(regions_opencl opencl.c)
  target_link_libraries(regions_opencl PRIVATE opencl_session)
endif()

if(HAVE_CUDA)
  # With no path to the double: the tests choose the driver.
  set(CMAKE_SKIP_BUILD_RPATH ON)
  add_script_program(regions_cuda cuda.c ../cuda/gpu.c)
  target_include_directories(regions_cuda PRIVATE ../cuda)
  target_link_libraries(regions_cuda PRIVATE cuda_double)
  add_dependencies(regions_cuda cupti_double_13)
endif()
