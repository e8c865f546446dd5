find_path(LEVEL_ZERO_INCLUDE_DIR level_zero/ze_ddi.h)
find_library(LEVEL_ZERO_LOADER ze_loader)
if(NOT LEVEL_ZERO_INCLUDE_DIR OR NOT LEVEL_ZERO_LOADER)
  return()
endif()

# The tests choose the loader.
set(CMAKE_SKIP_BUILD_RPATH ON)
add_compile_options(-O0 -g)
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
include_directories(SYSTEM ${LEVEL_ZERO_INCLUDE_DIR})
link_libraries(${CMAKE_DL_LIBS})

add_executable(ze_scenes main.c gpu.c counter.c hangs.c immediate.c memory.c process.c
  regular.c violations.c)
target_link_libraries(ze_scenes PRIVATE ${LEVEL_ZERO_LOADER} Threads::Threads)
add_dependencies(ze_scenes ze_double)

# One program, reaching the loader in four ways.
add_executable(ze_entry_linked entry.c)
add_executable(ze_entry_no_plt entry.c)
target_compile_options(ze_entry_no_plt PRIVATE -fno-plt)
add_executable(ze_entry_dlsym entry.c)
target_compile_definitions(ze_entry_dlsym PRIVATE BY_DLSYM)
add_library(ze_entry_plugin MODULE entry.c)
target_compile_definitions(ze_entry_plugin PRIVATE main=plugin_main)
foreach(way linked no_plt plugin)
  target_link_libraries(ze_entry_${way} PRIVATE ${LEVEL_ZERO_LOADER})
endforeach()
add_executable(ze_plugin_host plugin_host.c)
