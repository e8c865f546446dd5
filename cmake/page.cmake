# The page: esbuild bundles web/, and the result becomes two C strings in the program.

find_program(ESBUILD esbuild)
if(NOT ESBUILD)
  message(STATUS "kernpath: the page is left out: no esbuild")
endif()

# `kernpath view` opens the library itself, so only the header is needed here.
find_path(CIVETWEB_INCLUDE_DIR civetweb.h REQUIRED)

function(add_page target)
  set(folder ${PROJECT_BINARY_DIR}/generated/page)
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/src/*)
  set(bundle)
  if(ESBUILD AND sources)
    set(bundle COMMAND ${ESBUILD} src/main.ts --bundle --minify --format=iife --target=es2020
      --log-level=warning --outfile=${folder}/page.js WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web)
  endif()
  add_custom_command(OUTPUT ${folder}/bundle.c
    COMMAND ${CMAKE_COMMAND} -E rm -f ${folder}/page.js ${folder}/page.css
    ${bundle}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -P ${script}
    DEPENDS ${sources} ${script}
    COMMENT "Bundling the page" VERBATIM)
  target_sources(${target} PRIVATE ${folder}/bundle.c)
  target_include_directories(${target} SYSTEM PRIVATE ${CIVETWEB_INCLUDE_DIR})
endfunction()
