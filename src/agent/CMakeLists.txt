file(GLOB sources CONFIGURE_DEPENDS *.c arguments/*.c stack/*.c nvtx/*.c publish/*.c sycl/*.c
  torch/*.c ../wire/*.c)
list(APPEND sources ../base/intern.c ../base/map.c ../base/process_stat.c ../base/vocabulary.c
  ../base/xpti.c)
add_library(kernpath_agent MODULE ${sources})

if(HAVE_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.c ../base/metrics/*.c)
  target_sources(kernpath_agent PRIVATE ${sources} ../base/cupti_search.c ../base/distance.c)
  target_link_libraries(kernpath_agent PRIVATE ${KERNPATH_LIB_iberty})
  foreach(table cuda_driver cuda_runtime)
    add_api_table(kernpath_agent ${table} ${CUPTI_INCLUDE_DIR}/generated_cuda_meta.h
      ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
  endforeach()
  target_include_directories(kernpath_agent SYSTEM PRIVATE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
endif()
if(HAVE_OPENCL)
  file(GLOB sources CONFIGURE_DEPENDS opencl/*.c)
  target_sources(kernpath_agent PRIVATE ${sources})
  target_include_directories(kernpath_agent SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
  add_api_table(kernpath_agent opencl ${OPENCL_INCLUDE_DIR}/CL/cl.h ${OPENCL_INCLUDE_DIR})
endif()
if(HAVE_LEVEL_ZERO)
  file(GLOB sources CONFIGURE_DEPENDS level_zero/*.c)
  target_sources(kernpath_agent PRIVATE ${sources})
  target_include_directories(kernpath_agent SYSTEM PRIVATE ${LEVEL_ZERO_INCLUDE_DIR})
  add_api_table(kernpath_agent level_zero
    "${LEVEL_ZERO_INCLUDE_DIR}/level_zero/ze_api.h;${CMAKE_CURRENT_SOURCE_DIR}/level_zero/newer.h"
    ${LEVEL_ZERO_INCLUDE_DIR} ${PROJECT_SOURCE_DIR}/src)
  add_subdirectory(level_zero/auditor)
  add_dependencies(kernpath_agent kernpath_auditor)
endif()
if(HAVE_UR)
  add_api_table(kernpath_agent ur ${UR_INCLUDE_DIR}/ur_api.h ${UR_INCLUDE_DIR})
endif()

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(kernpath_agent PROPERTIES
  OUTPUT_NAME kernpath-agent C_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
# Every symbol is bound at load time, so calls need not go through the linkage table.
target_compile_options(kernpath_agent PRIVATE -fno-plt)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(kernpath_agent PRIVATE -mprfchw)
endif()
# A hook is a chain of short functions in several files.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT KERNPATH_SANITIZE)
  target_compile_options(kernpath_agent PRIVATE -flto)
  target_link_options(kernpath_agent PRIVATE -flto=auto)
endif()
target_link_libraries(kernpath_agent PRIVATE kernpath_options Threads::Threads ${CMAKE_DL_LIBS})
# nodelete: loaders that dlclose their plug-ins must not unmap the agent's thread and handlers.
target_link_options(kernpath_agent PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,defs LINKER:-z,now)
add_dependencies(kernpath_agent xptifw)
install(TARGETS kernpath_agent LIBRARY DESTINATION lib/kernpath)
