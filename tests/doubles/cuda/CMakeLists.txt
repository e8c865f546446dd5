if(NOT HAVE_CUDA)
  return()
endif()

# Laid out as a toolkit, so that CUDA_HOME can name it.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/cuda-double/lib64)

# write_enumerators(HEADER PATTERN OUTPUT): a C row {value, "name"} for each one that matches.
function(write_enumerators header pattern output)
  set(enumerator "^ *(${pattern}) *= *([0-9]+)")
  file(STRINGS ${header} lines REGEX "${enumerator}")
  set(rows "")
  foreach(line IN LISTS lines)
    if(line MATCHES "${enumerator}")
      string(APPEND rows "{${CMAKE_MATCH_2}, \"${CMAKE_MATCH_1}\"},\n")
    endif()
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "${rows}")
endfunction()

write_enumerators(${CUPTI_INCLUDE_DIR}/cupti_driver_cbid.h "CUPTI_DRIVER_TRACE_CBID_[A-Za-z0-9_]+"
  driver_callbacks.inc)
write_enumerators(${CUPTI_INCLUDE_DIR}/cupti_runtime_cbid.h "CUPTI_RUNTIME_TRACE_CBID_[A-Za-z0-9_]+"
  runtime_callbacks.inc)
write_enumerators(${CUPTI_INCLUDE_DIR}/cupti_result.h "CUPTI_SUCCESS|CUPTI_ERROR_[A-Z_]+"
  cupti_results.inc)

add_library(cuda_double SHARED driver.c graphs.c kernels.c memory.c pools.c shapes.c
  streams.c)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(cuda_double PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_double SYSTEM PUBLIC ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
target_link_libraries(cuda_double PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_library(cudart_double STATIC runtime.c)
target_link_libraries(cudart_double PUBLIC cuda_double)

foreach(major 12 13)
  set(target cupti_double_${major})
  add_library(${target} SHARED cupti_activity.c cupti_buffers.c cupti_callbacks.c cupti_metrics.c
    cupti_profiler.c cupti_sampling.c)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cupti SUFFIX .so.${major})
  target_compile_definitions(${target} PRIVATE DOUBLE_MAJOR=${major})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE cuda_double)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic)
endforeach()
