find_package(Threads REQUIRED)

# Static where the system has archives: the collector inherits the traced program's library path,
# which must not decide what it runs with.
set(KERNPATH_LIBRARIES)
foreach(name dw elf z lzma bz2 zstd xxhash iberty utf8proc yajl sqlite3)
  # yajl calls its archive libyajl_s.a.
  find_library(KERNPATH_LIB_${name} NAMES lib${name}.a lib${name}_s.a ${name} REQUIRED)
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

# Optional: without it, the program's own Unified Runtime prints the arguments of its calls.
option(KERNPATH_WITH_UR "Decode Unified Runtime's arguments if ur_api.h is found" ON)
if(KERNPATH_WITH_UR)
  find_program(icpx icpx NO_CACHE)
  cmake_path(GET icpx PARENT_PATH icpx_folder)
  # The last two are where tools/toolchains.py keeps the one for tests.
  find_path(UR_INCLUDE_DIR ur_api.h PATH_SUFFIXES include include/sycl
    HINTS $ENV{CMPLR_ROOT} ${icpx_folder}/.. $ENV{CONDA_PREFIX} /opt/intel/oneapi/compiler/latest
      $ENV{XDG_CACHE_HOME}/kernpath/dpcpp-2025 $ENV{HOME}/.cache/kernpath/dpcpp-2025)
endif()
if(KERNPATH_WITH_UR AND UR_INCLUDE_DIR)
  set(HAVE_UR 1)
else()
  set(HAVE_UR 0)
  message(STATUS "kernpath: Unified Runtime's arguments will be plain text: no ur_api.h")
endif()

find_path(LEVEL_ZERO_INCLUDE_DIR level_zero/layers/zel_tracing_register_cb.h)
if(LEVEL_ZERO_INCLUDE_DIR)
  set(HAVE_LEVEL_ZERO 1)
else()
  set(HAVE_LEVEL_ZERO 0)
  message(STATUS "kernpath: the Level Zero source is left out: no level_zero/ze_api.h (libze-dev)")
endif()
