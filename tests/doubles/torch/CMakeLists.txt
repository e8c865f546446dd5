add_library(torch_double SHARED engine.c)
set_target_properties(torch_double PROPERTIES
  OUTPUT_NAME torch_cpu LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/torch-double)
target_link_libraries(torch_double PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
