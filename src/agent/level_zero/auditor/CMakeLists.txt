add_library(kernpath_auditor MODULE auditor.c)
set_target_properties(kernpath_auditor PROPERTIES OUTPUT_NAME kernpath-auditor)
target_link_libraries(kernpath_auditor PRIVATE kernpath_options ${CMAKE_DL_LIBS})
target_include_directories(kernpath_auditor SYSTEM PRIVATE ${LEVEL_ZERO_INCLUDE_DIR})
# It needs tail calls, and a sanitizer's runtime cannot start in an auditor's namespace.
target_compile_options(kernpath_auditor PRIVATE -O2 -fno-sanitize=all)
target_link_options(kernpath_auditor PRIVATE -fno-sanitize=all LINKER:-z,defs LINKER:-z,now)
install(TARGETS kernpath_auditor LIBRARY DESTINATION lib/kernpath)
