#include "library.h"

#include <nvtx3/nvToolsExt.h>

int library_push(const char *name)
{
    return nvtxRangePushA(name);
}
