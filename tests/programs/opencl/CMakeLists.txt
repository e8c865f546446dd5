find_library(OPENCL_LIBRARY OpenCL)
if(NOT HAVE_OPENCL OR NOT OPENCL_LIBRARY)
  return()
endif()

# Link it to use session.h.
add_library(opencl_session INTERFACE)
target_include_directories(opencl_session INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(opencl_session SYSTEM INTERFACE ${OPENCL_INCLUDE_DIR})
target_link_libraries(opencl_session INTERFACE ${OPENCL_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(opencl_${name} ${source})
  target_link_libraries(opencl_${name} PRIVATE opencl_session)
endforeach()
