find_path(LEVEL_ZERO_INCLUDE_DIR level_zero/ze_ddi.h)
if(NOT LEVEL_ZERO_INCLUDE_DIR)
  return()
endif()

# Old loaders refuse a driver that lacks any table, the tools' and the management ones included.
set(getters "")
foreach(header ze zet zes)
  file(STRINGS ${LEVEL_ZERO_INCLUDE_DIR}/level_zero/${header}_ddi.h lines
    REGEX "^ze[st]?Get[A-Za-z]+ProcAddrTable")
  string(REGEX MATCHALL "[A-Za-z]+" names "${lines}")
  foreach(name ${names})
    string(APPEND getters "EMPTY_TABLE(${name})\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT getters.inc CONTENT "${getters}")

add_library(ze_double MODULE append.c calls.c clock.c devices.c empty_tables.c engines.c events.c
  kernels.c lists.c memory.c objects.c tables.c)
target_include_directories(ze_double PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(ze_double SYSTEM PRIVATE ${LEVEL_ZERO_INCLUDE_DIR})
string(FIND "${getters}" zeGetCommandListExpProc position)
target_compile_definitions(ze_double PRIVATE HAVE_LIST_EXP_TABLE=$<NOT:$<EQUAL:${position},-1>>)
target_link_libraries(ze_double PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(ze_double PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,defs)

add_library(ze_faulty_tracer MODULE faulty_tracer.c)
target_include_directories(ze_faulty_tracer SYSTEM PRIVATE ${LEVEL_ZERO_INCLUDE_DIR})
# An auditor has a namespace of its own, where a sanitizer's runtime cannot start.
target_compile_options(ze_faulty_tracer PRIVATE -fno-sanitize=all)
target_link_options(ze_faulty_tracer PRIVATE -fno-sanitize=all)
