/*
 * The APIs that kernpath records. A new one is a folder under src/agent/ and its rows here. Traces
 * store a source by its place in the list, so add at the end.
 */
#pragma once

/*
 * SOURCE(id, name, whether this build has it, what it was built without and how to get that).
 * `sycl` is the SYCL runtime's own tasks and waits. `sycl-adapter` is its calls to its adapter: PI
 * in DPC++ 2024, Unified Runtime from 2025. In --sources, `sycl` includes it.
 */
#define EACH_SOURCE(SOURCE)                                                                        \
    SOURCE(CUDA, "cuda", HAVE_CUDA, "the CUDA toolkit's headers; set CUDA_HOME")                   \
    SOURCE(OPENCL, "opencl", HAVE_OPENCL, "the OpenCL headers; install opencl-c-headers")          \
    SOURCE(NVTX, "nvtx", 1, "")                                                                    \
    SOURCE(LEVEL_ZERO, "level-zero", HAVE_LEVEL_ZERO, "the Level Zero headers; install libze-dev") \
    SOURCE(SYCL, "sycl", 1, "")                                                                    \
    SOURCE(SYCL_ADAPTER, "sycl-adapter", 1, "")

/*
 * HOOK(id, the variable by which its vendor loads us, whether that is a list, our file). Of
 * OpenCL's two, ocl-icd obeys only the first, and the CUDA toolkit's loader only the second.
 */
#define EACH_HOOK(HOOK)                                                                            \
    HOOK(CUDA, "CUDA_INJECTION64_PATH", false, AGENT_FILE_NAME)                                    \
    HOOK(NVTX, "NVTX_INJECTION64_PATH", false, AGENT_FILE_NAME)                                    \
    HOOK(OPENCL, "OPENCL_LAYERS", true, AGENT_FILE_NAME)                                           \
    HOOK(OPENCL, "OCL_ICD_FILENAMES", true, AGENT_FILE_NAME)                                       \
    HOOK(LEVEL_ZERO, "LD_AUDIT", true, AUDITOR_FILE_NAME)
