if(HAVE_OPENCL)
  add_library(opencl_driver_probe MODULE driver_probe.c)
  target_link_libraries(opencl_driver_probe PRIVATE ${CMAKE_DL_LIBS})
  # It stands for a vendor's loader, whose constants the agent searches: no red zones among them.
  target_compile_options(opencl_driver_probe PRIVATE -fno-sanitize=all)
endif()
