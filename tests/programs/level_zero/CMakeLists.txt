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

add_executable(ze_scenes main.c gpu.c immediate.c)
target_link_libraries(ze_scenes PRIVATE ${LEVEL_ZERO_LOADER} Threads::Threads)
add_dependencies(ze_scenes ze_double)
