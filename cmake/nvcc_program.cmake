# add_nvcc_program(NAME SOURCE [HEADER...]): a CUDA program in CMAKE_RUNTIME_OUTPUT_DIRECTORY, with
# host debug info and code for every GPU generation that nvcc knows. It calls nvcc itself, since
# enabling CMake's CUDA language fails the whole configuration where nvcc rejects the host compiler.
function(add_nvcc_program name source)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
  add_custom_command(OUTPUT ${program}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    COMMAND ${NVCC} -O2 -g -lineinfo -arch=all-major -Wno-deprecated-gpu-targets
      -Xcompiler=-Wall,-Wextra -o ${program} ${CMAKE_CURRENT_SOURCE_DIR}/${source} -ldl
    DEPENDS ${source} ${ARGN}
    COMMENT "Building CUDA program ${name}"
    VERBATIM)
  add_custom_target(${name}-program ALL DEPENDS ${program})
endfunction()
