#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

static const char kernels[] = ".version 7.0\n"
                              ".target sm_75\n"
                              ".address_size 64\n"
                              ".visible .entry empty(.param .u64 unused) { ret; }\n"
                              ".visible .entry other(.param .u64 unused) { ret; }\n"
                              ".visible .entry ncclDevKernel(.param .u64 unused) { ret; }\n"
                              ".visible .entry spin(.param .u64 ns) {\n"
                              "    .reg .u64 %now, %end;\n"
                              "    .reg .pred %early;\n"
                              "    ld.param.u64 %end, [ns];\n"
                              "    mov.u64 %now, %globaltimer;\n"
                              "    add.u64 %end, %end, %now;\n"
                              "again:\n"
                              "    mov.u64 %now, %globaltimer;\n"
                              "    setp.lt.u64 %early, %now, %end;\n"
                              "    @%early bra again;\n"
                              "    ret;\n"
                              "}\n"
                              ".visible .entry increment(.param .u64 counter) {\n"
                              "    .reg .u64 %address;\n"
                              "    ld.param.u64 %address, [counter];\n"
                              "    red.add.u32 [%address], 1;\n"
                              "    ret;\n"
                              "}\n";

void gpu_check(int result, const char *call)
{
    if (result == 0)
        return;
    fprintf(stderr, "%s gave %d\n", call, result);
    exit(EXIT_FAILURE);
}

void gpu_load_module(struct gpu *gpu)
{
    CHECK(cuModuleLoadData(&gpu->module, kernels));
}

void gpu_open(struct gpu *gpu, int ordinal)
{
    CUdevice device;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, ordinal));
    CHECK(cuDevicePrimaryCtxRetain(&gpu->context, device));
    CHECK(cuCtxSetCurrent(gpu->context));
    CHECK(cuStreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING));
    gpu_load_module(gpu);
    CHECK(cuModuleGetFunction(&gpu->empty, gpu->module, "empty"));
    CHECK(cuModuleGetFunction(&gpu->other, gpu->module, "other"));
    CHECK(cuModuleGetFunction(&gpu->spin, gpu->module, "spin"));
    CHECK(cuModuleGetFunction(&gpu->increment, gpu->module, "increment"));
}

void gpu_launch(CUfunction kernel, CUstream stream, uint64_t argument)
{
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&argument}, NULL));
}

void gpu_launch_many(CUfunction kernel, CUstream stream, long count)
{
    for (long i = 0; i < count; i++)
        gpu_launch(kernel, stream, 0);
}
