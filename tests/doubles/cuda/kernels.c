/* Modules and launches. A kernel's name says what it does: see tests/programs/cuda/gpu.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

enum {
    SHORT_KERNEL_NS = 300,
    MAX_FUNCTIONS = 16
};

/* There is one module, so the functions of the next one have the same addresses. */
struct CUmod_st {
    struct CUfunc_st functions[MAX_FUNCTIONS];
    size_t count;
};

static struct CUmod_st the_module;

static struct module_image the_image = {"no code", sizeof("no code")};

__attribute__((constructor)) static void read_image(void)
{
    const char *path = getenv("CUDA_DOUBLE_CUBIN");
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!file)
        return;
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    char *data = double_allocate(size);
    fseek(file, 0, SEEK_SET);
    the_image = (struct module_image){data, fread(data, 1, size, file)};
    fclose(file);
}

struct module_image double_module_image(void)
{
    return the_image;
}

static void announce_loaded(struct module_image image)
{
    double_announce(CUPTI_CBID_RESOURCE_MODULE_LOADED,
                    &(CUpti_ModuleResourceData){.cubinSize = image.size, .pCubin = image.data});
}

/* As a framework's libraries do: a megabyte each, all different, and never launched. */
static void load_unused_modules(long count)
{
    const size_t size = 1 << 20;
    long *image = count ? double_allocate(size) : NULL;
    for (long i = 0; i < count; i++) {
        *image = i;
        announce_loaded((struct module_image){(const char *)image, size});
    }
    free(image);
}

static CUresult load(CUmodule *module)
{
    load_unused_modules(double_setting("CUDA_DOUBLE_UNUSED_MODULES", 0));
    announce_loaded(the_image);
    *module = &the_module;
    return CUDA_SUCCESS;
}

static CUresult unload(CUmodule module)
{
    double_announce(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, NULL);
    module->count = 0;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    TRACED(cuModuleLoadData, load(module), module, image);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    TRACED(cuModuleUnload, unload(hmod), hmod);
}

static CUresult find_function(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    if (!hmod)
        return CUDA_ERROR_INVALID_HANDLE;
    size_t index = 0;
    while (index < hmod->count && strcmp(hmod->functions[index].name, name) != 0)
        index++;
    if (index == MAX_FUNCTIONS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *hfunc = &hmod->functions[index];
    if (index == hmod->count) {
        snprintf((*hfunc)->name, sizeof((*hfunc)->name), "%s", name);
        hmod->count++;
    }
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    TRACED(cuModuleGetFunction, find_function(hfunc, hmod, name), hfunc, hmod, name);
}

struct operation double_kernel(CUfunction function, const uint32_t shape[7], void **arguments)
{
    struct operation kernel = {.kind = OPERATION_KERNEL,
                               .duration = SHORT_KERNEL_NS,
                               .name = function->name,
                               .grid = {shape[0], shape[1], shape[2]},
                               .block = {shape[3], shape[4], shape[5]},
                               .shared_bytes = shape[6]};
    if (strcmp(function->name, "spin") == 0)
        kernel.duration = *(const uint64_t *)arguments[0];
    else if (strcmp(function->name, "increment") == 0)
        kernel.to = *(void **)arguments[0];
    kernel.faults = strcmp(function->name, "faulty") == 0;
    return kernel;
}

static CUresult launch(CUfunction function, const uint32_t shape[7], CUstream stream,
                       void **arguments)
{
    if (shape[3] * shape[4] * shape[5] > MAX_BLOCK_THREADS)
        return CUDA_ERROR_INVALID_VALUE;
    struct operation kernel = double_kernel(function, shape, arguments);
    return double_submit(&kernel, stream);
}

#define SHAPE_PARAMETERS                                                                           \
    unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,                   \
        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes
#define SHAPE gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes

CUresult cuLaunchKernel(CUfunction f, SHAPE_PARAMETERS, CUstream hStream, void **kernelParams,
                        void **extra)
{
    TRACED_LAUNCH(cuLaunchKernel, f->name, launch(f, (uint32_t[]){SHAPE}, hStream, kernelParams), f,
                  SHAPE, hStream, kernelParams, extra);
}

CUresult cuLaunchKernel_ptsz(CUfunction f, SHAPE_PARAMETERS, CUstream hStream, void **kernelParams,
                             void **extra)
{
    TRACED_LAUNCH(cuLaunchKernel_ptsz, f->name,
                  launch(f, (uint32_t[]){SHAPE}, double_stream(hStream, true), kernelParams), f,
                  SHAPE, hStream, kernelParams, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, SHAPE_PARAMETERS, CUstream hStream,
                                   void **kernelParams)
{
    TRACED_LAUNCH(cuLaunchCooperativeKernel, f->name,
                  launch(f, (uint32_t[]){SHAPE}, hStream, kernelParams), f, SHAPE, hStream,
                  kernelParams);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    uint32_t shape[] = {config->gridDimX,      config->gridDimY,  config->gridDimZ,
                        config->blockDimX,     config->blockDimY, config->blockDimZ,
                        config->sharedMemBytes};
    TRACED_LAUNCH(cuLaunchKernelEx, f->name, launch(f, shape, config->hStream, kernelParams),
                  config, f, kernelParams, extra);
}
