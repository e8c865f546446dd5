add_compile_options(-O0 -g)

add_executable(behave behave.c)
target_link_libraries(behave PRIVATE kernpath_options Threads::Threads ${CMAKE_DL_LIBS})

find_library(OPENCL_LIBRARY OpenCL)
if(HAVE_OPENCL AND OPENCL_LIBRARY)
  add_library(work_opencl MODULE work_opencl.c)
  target_link_libraries(work_opencl PRIVATE opencl_session)
endif()

if(HAVE_CUDA)
  # With no path to the double: the tests choose the driver.
  set(CMAKE_SKIP_BUILD_RPATH ON)
  add_library(work_cuda MODULE work_cuda.c ../cuda/gpu.c)
  target_include_directories(work_cuda PRIVATE ../cuda)
  target_link_libraries(work_cuda PRIVATE cuda_double)
  add_dependencies(work_cuda cupti_double_13)
endif()
