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

write_enumerators(${CUDA_INCLUDE_DIR}/cuda.h "CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+"
  cuda_driver_results.inc)
write_enumerators(${CUDA_INCLUDE_DIR}/driver_types.h "cudaSuccess|cudaError[A-Za-z0-9]+"
  cuda_runtime_results.inc)
