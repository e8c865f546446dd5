if(HAVE_OPENCL)
  add_executable(life_cycle life_cycle.c)
  target_link_libraries(life_cycle PRIVATE opencl_session)
endif()
