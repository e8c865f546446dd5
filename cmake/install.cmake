# What an installed tree has beside the binaries. No file in it names the prefix, so it can move.

include(CMakePackageConfigHelpers)

set(share ${PROJECT_BINARY_DIR}/share)
file(GLOB shipping_tools CONFIGURE_DEPENDS tools/shipping/*.py tools/shipping/completion.*)
set(run_tool ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools
  ${KERNPATH_TABLE_PYTHON} -B -m)

add_custom_command(OUTPUT ${share}/man/man1/kernpath.1
  COMMAND ${run_tool} shipping.document $<TARGET_FILE:kernpath> ${share}
  DEPENDS kernpath ${shipping_tools} docs/commands.md
  COMMENT "Generating the manual pages and completions" VERBATIM)

set(archives ${KERNPATH_LIBRARIES})
list(FILTER archives INCLUDE REGEX "\\.a$")
add_custom_command(OUTPUT ${share}/doc/kernpath/licenses/README
  COMMAND ${run_tool} shipping.licenses ${share}/doc/kernpath/licenses ${archives}
  DEPENDS ${archives} ${shipping_tools}
  COMMENT "Collecting the licences of the linked libraries" VERBATIM)

# All that `cmake --install` needs, without the examples, benchmarks and tests.
add_custom_target(product ALL
  DEPENDS ${share}/man/man1/kernpath.1 ${share}/doc/kernpath/licenses/README)
add_dependencies(product kernpath kernpath_agent)
if(TARGET level-zero-check)
  add_dependencies(product level-zero-check)
endif()

configure_file(cmake/package/kernpath.pc.in lib/pkgconfig/kernpath.pc @ONLY)
configure_file(cmake/package/kernpathConfig.cmake lib/cmake/kernpath/kernpathConfig.cmake COPYONLY)
write_basic_package_version_file(lib/cmake/kernpath/kernpathConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

install(DIRECTORY ${share} DESTINATION .)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake ${PROJECT_BINARY_DIR}/lib/pkgconfig
  DESTINATION lib)
install(FILES LICENSE README.md DESTINATION share/doc/kernpath)
install(DIRECTORY docs DESTINATION share/doc/kernpath)
install(DIRECTORY python/kernpath DESTINATION lib/python3/dist-packages
  PATTERN __pycache__ EXCLUDE)
