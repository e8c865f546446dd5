add_unit_test(test_demangle test_demangle.c)
add_unit_test(test_range_table test_range_table.c)
add_unit_test(test_symbolizer test_symbolizer.c)

set(folder ${CMAKE_CURRENT_BINARY_DIR})
set(source ${CMAKE_CURRENT_SOURCE_DIR}/sample.cpp)
target_compile_definitions(test_symbolizer PRIVATE SAMPLE_FOLDER="${folder}" SAMPLE_SOURCE="${source}")

# add_sample(NAME COMPILER FLAG... [THEN COMMAND ...]) builds sample.cpp into NAME.so. It names the
# source by a relative path, as hand-written makefiles do.
function(add_sample name compiler)
  cmake_parse_arguments(sample "" "" THEN ${ARGN})
  add_custom_command(OUTPUT ${name}.so DEPENDS ${source} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E chdir ${CMAKE_CURRENT_SOURCE_DIR} ${compiler} -shared -fPIC -O2 -g
      -Wl,--build-id ${sample_UNPARSED_ARGUMENTS} sample.cpp -o ${folder}/${name}.so
    ${sample_THEN})
  target_sources(test_symbolizer PRIVATE ${folder}/${name}.so)
endfunction()

function(add_debuglink_sample name)
  add_sample(${name} ${GXX} ${ARGN} THEN
    COMMAND ${CMAKE_OBJCOPY} --only-keep-debug ${name}.so ${name}.debug
    COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=${name}.debug ${name}.so)
endfunction()

find_program(GXX NAMES g++ c++ REQUIRED)
add_sample(dwarf5 ${GXX} -gdwarf-5)
add_sample(dwarf4 ${GXX} -gdwarf-4)
add_sample(unoptimized ${GXX} -O0)
add_sample(compressed ${GXX} -gz)
add_sample(lto ${GXX} -flto)
add_sample(split ${GXX} -gsplit-dwarf)
add_sample(no_aranges ${GXX} THEN COMMAND ${CMAKE_OBJCOPY} -R .debug_aranges no_aranges.so)
add_sample(symbols_only ${GXX} -g0)
add_sample(stripped ${GXX} -s)
add_debuglink_sample(linked_by_id)
add_debuglink_sample(linked_by_checksum -Wl,--build-id=none)

find_program(CLANGXX clang++)
if(CLANGXX)
  add_sample(clang ${CLANGXX})
  target_compile_definitions(test_symbolizer PRIVATE HAVE_CLANG_SAMPLE)
endif()
