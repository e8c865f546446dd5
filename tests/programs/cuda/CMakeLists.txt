if(NOT HAVE_CUDA)
  return()
endif()

# Linked against the double but with no path to it: the tests choose the driver.
set(CMAKE_SKIP_BUILD_RPATH ON)
add_compile_options(-O0 -g)

add_executable(cuda_scenes main.c copies.c counted.c gpu.c graphs.c hangs.c process.c sampled.c
  work.c)
target_include_directories(cuda_scenes PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(cuda_scenes PRIVATE cuda_double)
add_dependencies(cuda_scenes cupti_double_12 cupti_double_13)

add_library(cuda_abi_check OBJECT abi_check.c)
target_link_libraries(cuda_abi_check PRIVATE cuda_double)

add_executable(cuda_runtime_calls_double runtime_calls.c gpu.c)
target_link_libraries(cuda_runtime_calls_double PRIVATE cudart_double)

add_executable(cuda_arguments_double arguments.c gpu.c)
target_link_libraries(cuda_arguments_double PRIVATE cudart_double)

foreach(name events samples)
  add_executable(cuda_print_${name} print_${name}.c)
  target_link_libraries(cuda_print_${name} PRIVATE kernpath_core)
endforeach()

find_library(CUDART_STATIC libcudart_static.a
  HINTS ${CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
if(CUDART_STATIC)
  foreach(name runtime_calls arguments)
    add_executable(cuda_${name}_gpu ${name}.c gpu.c)
    # The runtime is C++ inside.
    target_link_libraries(cuda_${name}_gpu
      PRIVATE ${CUDART_STATIC} cuda_double rt -l:libstdc++.so.6)
  endforeach()
endif()

if(NVCC)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cuda_chevrons)
  add_custom_command(OUTPUT ${program} DEPENDS chevrons.cu
    COMMAND ${NVCC} -g -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_75,code=compute_75
            -o ${program} ${CMAKE_CURRENT_SOURCE_DIR}/chevrons.cu)
  add_custom_target(cuda_chevrons_program ALL DEPENDS ${program})
endif()
