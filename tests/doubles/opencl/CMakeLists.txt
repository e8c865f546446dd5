if(HAVE_OPENCL)
  add_library(opencl_driver_probe MODULE driver_probe.c)
  target_link_libraries(opencl_driver_probe PRIVATE ${CMAKE_DL_LIBS})
endif()
