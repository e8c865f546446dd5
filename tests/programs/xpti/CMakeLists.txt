# No run paths: the tests choose the driver and the dispatcher.
set(CMAKE_SKIP_BUILD_RPATH ON)

add_library(xpti_log MODULE log.c)
target_link_libraries(xpti_log PRIVATE kernpath_options xptifw ${CMAKE_DL_LIBS})

add_library(xpti_log_unlinked MODULE log.c)
target_link_libraries(xpti_log_unlinked PRIVATE kernpath_options ${CMAKE_DL_LIBS})

foreach(name xptiTraceInit xptiTraceFinish)
  add_library(xpti_only_${name} MODULE half.c)
  target_compile_definitions(xpti_only_${name} PRIVATE ONLY=${name})
endforeach()

if(HAVE_CUDA)
  add_executable(xpti_cuda_plugin cuda_plugin.c ../cuda/gpu.c)
  target_compile_options(xpti_cuda_plugin PRIVATE -O0 -g)
  target_link_libraries(xpti_cuda_plugin PRIVATE kernpath_options cuda_double)
endif()
