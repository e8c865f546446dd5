cmake_minimum_required(VERSION 3.20)
project(kernpath VERSION 0.1.0 LANGUAGES C)

option(KERNPATH_WERROR "Treat warnings as errors" OFF)
option(KERNPATH_SANITIZE "Build with ASan and UBSan" OFF)
option(KERNPATH_FUZZ "Build the fuzz targets; needs clang" OFF)
option(KERNPATH_TESTS "Build the tests, their programs and the doubles" OFF)

include(cmake/flags.cmake)
include(cmake/dependencies.cmake)
include(cmake/api_tables.cmake)
include(cmake/nvcc_program.cmake)
include(cmake/page.cmake)

# The build tree has the installed tree's shape, so that each part finds the others in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kernpath)

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/kernpath/*.h)
foreach(header ${headers})
  configure_file(${header} ${header} COPYONLY)
endforeach()
install(FILES ${headers} DESTINATION include/kernpath)

add_subdirectory(src)
add_subdirectory(examples)
add_subdirectory(bench)
enable_testing()
if(KERNPATH_TESTS)
  add_subdirectory(tests)
endif()
if(KERNPATH_TESTS OR KERNPATH_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
