/* An NVTX range for ctypes. */
#include <nvtx3/nvToolsExt.h>

void in_region(void (*callback)(void))
{
    nvtxRangePushA("step");
    callback();
    nvtxRangePop();
}
