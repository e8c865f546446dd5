add_executable(sample_cubin sample_cubin.c)
target_link_libraries(sample_cubin PRIVATE kernpath_core)

if(NOT NVCC)
  return()
endif()

# add_cubin(NAME SOURCE FLAG...): tests/cubins/NAME.cubin in the build.
function(add_cubin name source)
  set(cubin ${PROJECT_BINARY_DIR}/tests/cubins/${name}.cubin)
  add_custom_command(OUTPUT ${cubin} DEPENDS ${source} helpers.cuh
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/tests/cubins
    COMMAND ${NVCC} -cubin ${ARGN} -o ${cubin} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  set(cubins ${cubins} ${cubin} PARENT_SCOPE)
endfunction()

add_cubin(sm_80 kernels.cu -arch=sm_80 -lineinfo)
add_cubin(sm_90 kernels.cu -arch=sm_90 -lineinfo)
add_cubin(debug kernels.cu -arch=sm_90 -G)
add_cubin(bare kernels.cu -arch=sm_90)
add_cubin(callees callees.cu -arch=sm_90 -lineinfo)
execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE architectures)
if(architectures MATCHES sm_100)
  add_cubin(sm_100 kernels.cu -arch=sm_100 -lineinfo)
endif()
add_custom_target(test_cubins ALL DEPENDS ${cubins})
