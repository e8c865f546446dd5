# The agent's tables of functions and types come from the vendors' headers, through libclang.

# The first python3 on the path is often a virtual environment, which lacks the bindings.
find_program(first_python python3 NO_CACHE)
foreach(python ${KERNPATH_TABLE_PYTHON} /usr/bin/python3 ${first_python})
  execute_process(COMMAND ${python} -c "import clang.cindex; clang.cindex.Index.create()"
    RESULT_VARIABLE lacks_clang OUTPUT_QUIET ERROR_QUIET)
  if(NOT lacks_clang)
    set(KERNPATH_TABLE_PYTHON ${python} CACHE FILEPATH "A Python with libclang's bindings" FORCE)
    break()
  endif()
endforeach()
if(lacks_clang)
  message(FATAL_ERROR "kernpath: no Python here can load libclang: install python3-clang, or set "
    "KERNPATH_TABLE_PYTHON to a Python that has the `libclang` package")
endif()

file(GLOB api_table_generator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/api_tables/*.py)

# add_api_table(TARGET NAME HEADER INCLUDE_DIR...) runs tools/api_tables/NAME.py, and again when
# HEADER changes. The target compiles the table, and can include "agent/tables/NAME.h".
function(add_api_table target name header)
  set(root ${PROJECT_BINARY_DIR}/generated)
  set(outputs ${root}/agent/tables/${name}.c ${root}/agent/tables/${name}.h)
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${KERNPATH_TABLE_PYTHON} -B -m api_tables ${name} ${root}/agent/tables
      ${ARGN} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools
    DEPENDS ${api_table_generator} ${header}
    COMMENT "Generating the ${name} table" VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PRIVATE ${root})
endfunction()
