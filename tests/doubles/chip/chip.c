/*
 * The real CUPTI, on which this library depends, but for the two calls that ask a GPU which chip it
 * has. CHIP_DOUBLE names the first device's, and CHIP_DOUBLE_OTHERS those of any others.
 */
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <stdlib.h>

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams)
{
    (void)pParams;
    return getenv("CHIP_DOUBLE") ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *pParams)
{
    const char *others = getenv("CHIP_DOUBLE_OTHERS");
    pParams->pChipName = pParams->deviceIndex && others ? others : getenv("CHIP_DOUBLE");
    return CUPTI_SUCCESS;
}
