add_executable(sycl_runtime_double runtime.c)
target_link_libraries(sycl_runtime_double PRIVATE kernpath_options xptifw ${CMAKE_DL_LIBS})
