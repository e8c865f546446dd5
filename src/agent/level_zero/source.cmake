if(HAVE_LEVEL_ZERO)
  add_source(level_zero EXPORTS kernpathZeInit kernpathZeInitDrivers
    HEADERS ${LEVEL_ZERO_INCLUDE_DIR})
  add_api_table(kernpath_agent level_zero
    "${LEVEL_ZERO_INCLUDE_DIR}/level_zero/ze_api.h;${CMAKE_CURRENT_LIST_DIR}/newer.h"
    ${LEVEL_ZERO_INCLUDE_DIR} ${PROJECT_SOURCE_DIR}/src)
  add_subdirectory(level_zero/auditor)
  add_dependencies(kernpath_agent kernpath_auditor)
endif()
