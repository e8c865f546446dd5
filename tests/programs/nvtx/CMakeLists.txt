if(NOT NVTX_INCLUDE_DIR)
  return()
endif()

add_library(nvtx_headers INTERFACE)
target_include_directories(nvtx_headers SYSTEM INTERFACE ${NVTX_INCLUDE_DIR})
target_include_directories(nvtx_headers INTERFACE ${PROJECT_SOURCE_DIR}/tests/programs/opencl)
target_link_libraries(nvtx_headers INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

add_library(nvtx_library SHARED library.c)
target_link_libraries(nvtx_library PRIVATE nvtx_headers)

add_executable(nvtx_ranges ranges.c abi_check.c)
target_link_libraries(nvtx_ranges PRIVATE nvtx_headers nvtx_library kernpath_options)
set_target_properties(nvtx_ranges PROPERTIES BUILD_RPATH_USE_ORIGIN ON)

find_library(OPENCL_LIBRARY OpenCL)
if(HAVE_OPENCL AND OPENCL_LIBRARY)
  foreach(name kernels workers)
    add_executable(nvtx_${name} ${name}.c)
    target_link_libraries(nvtx_${name} PRIVATE nvtx_headers opencl_session)
  endforeach()
endif()
