add_source(sycl)
if(HAVE_UR)
  add_api_table(kernpath_agent ur ${UR_INCLUDE_DIR}/ur_api.h ${UR_INCLUDE_DIR})
endif()
