if(HAVE_OPENCL)
  add_source(opencl HEADERS ${OPENCL_INCLUDE_DIR}
    EXPORTS clGetExtensionFunctionAddress clGetLayerInfo clInitLayer clInitLayerWithProperties
      clDeinitLayer)
  add_api_table(kernpath_agent opencl ${OPENCL_INCLUDE_DIR}/CL/cl.h ${OPENCL_INCLUDE_DIR})
endif()
