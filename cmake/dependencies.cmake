find_package(Threads REQUIRED)

# Static where the system has archives: the collector inherits the traced program's library path,
# which must not decide what it runs with.
set(KERNPATH_LIBRARIES)
foreach(name dw elf z lzma bz2 zstd xxhash iberty utf8proc)
  find_library(KERNPATH_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
  list(APPEND KERNPATH_LIBRARIES ${KERNPATH_LIB_${name}})
endforeach()

# A source whose headers are missing is left out.
option(KERNPATH_WITH_CUDA "Build the CUDA source if its headers are found" ON)
if(KERNPATH_WITH_CUDA)
  set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
  set(cuda_suffixes include targets/x86_64-linux/include extras/CUPTI/include)
  find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_suffixes})
  find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_suffixes})
  find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${cuda_roots} PATH_SUFFIXES ${cuda_suffixes})
  find_program(NVCC nvcc HINTS ${cuda_roots} PATH_SUFFIXES bin)
endif()
if(KERNPATH_WITH_CUDA AND CUDA_INCLUDE_DIR AND CUPTI_INCLUDE_DIR)
  set(HAVE_CUDA 1)
else()
  set(HAVE_CUDA 0)
  message(STATUS "kernpath: the CUDA source is left out: no cuda.h and cupti.h (set CUDA_HOME)")
endif()

find_path(OPENCL_INCLUDE_DIR CL/cl_layer.h)
if(OPENCL_INCLUDE_DIR)
  set(HAVE_OPENCL 1)
else()
  set(HAVE_OPENCL 0)
  message(STATUS "kernpath: the OpenCL source is left out: no CL/cl_layer.h (opencl-c-headers)")
endif()
