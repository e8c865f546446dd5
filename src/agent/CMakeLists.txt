file(GLOB sources CONFIGURE_DEPENDS *.c arguments/*.c stack/*.c publish/*.c torch/*.c
  ../wire/*.c)
list(APPEND sources ../base/intern.c ../base/map.c ../base/process_stat.c ../base/vocabulary.c
  ../base/xpti.c)
add_library(kernpath_agent MODULE ${sources})

# All that the agent shows to the program. Each source adds its entry points.
set(exported kernpath_connect_v1 xptiTraceFinish xptiTraceInit)

# add_source(FOLDER [EXPORTS SYMBOL...] [HEADERS FOLDER...]), for each source's source.cmake.
function(add_source folder)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "EXPORTS;HEADERS")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  target_sources(kernpath_agent PRIVATE ${sources})
  target_include_directories(kernpath_agent SYSTEM PRIVATE ${given_HEADERS})
  set(exported ${exported} ${given_EXPORTS} PARENT_SCOPE)
endfunction()

file(GLOB descriptions CONFIGURE_DEPENDS */source.cmake)
foreach(description ${descriptions})
  include(${description})
endforeach()

set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: @exported@; local: *; };\n" @ONLY)
set_target_properties(kernpath_agent PROPERTIES
  OUTPUT_NAME kernpath-agent C_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
# Every symbol is bound at load time, so calls need not go through the linkage table.
target_compile_options(kernpath_agent PRIVATE -fno-plt)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(kernpath_agent PRIVATE -mprfchw)
endif()
# A hook is a chain of short functions in several files.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT KERNPATH_SANITIZE)
  target_compile_options(kernpath_agent PRIVATE -flto)
  target_link_options(kernpath_agent PRIVATE -flto=auto)
  # gcc would clear and copy a hook's small structures with `rep`, which is slow to start. These
  # act when it links, where clang-tidy does not see them.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(strategy vector_loop:256:noalign,libcall:-1:noalign)
    target_link_options(kernpath_agent PRIVATE
      -mmemset-strategy=${strategy} -mmemcpy-strategy=${strategy})
  endif()
endif()
target_link_libraries(kernpath_agent PRIVATE kernpath_options Threads::Threads ${CMAKE_DL_LIBS})
# nodelete: loaders that dlclose their plug-ins must not unmap the agent's thread and handlers.
target_link_options(kernpath_agent PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,defs LINKER:-z,now)
add_dependencies(kernpath_agent xptifw)
install(TARGETS kernpath_agent LIBRARY DESTINATION lib/kernpath)
