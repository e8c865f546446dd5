add_library(kernpath_options INTERFACE)
target_include_directories(kernpath_options INTERFACE
  ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(kernpath_options INTERFACE KERNPATH_VERSION="${PROJECT_VERSION}"
  HAVE_CUDA=${HAVE_CUDA} HAVE_OPENCL=${HAVE_OPENCL} HAVE_UR=${HAVE_UR}
  HAVE_LEVEL_ZERO=${HAVE_LEVEL_ZERO})
target_compile_options(kernpath_options INTERFACE -Wmissing-prototypes)

add_subdirectory(agent)
add_subdirectory(xptifw)

# All of the program but main(), so that tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  base/*.c wire/*.c symbols/*.c trace/*.c collector/*.c analysis/*.c render/*.c
  export/*.c import/*.c cli/*.c)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(kernpath_core STATIC ${sources})
target_link_libraries(kernpath_core
  PUBLIC kernpath_options ${KERNPATH_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)
add_page(kernpath_core)

# Decoding is most of a report's time, and GCC vectorizes its loops only at this level.
set_source_files_properties(trace/table_decode.c PROPERTIES
  COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)

add_executable(kernpath cli/main.c)
target_link_libraries(kernpath PRIVATE kernpath_core)
install(TARGETS kernpath RUNTIME DESTINATION bin)
