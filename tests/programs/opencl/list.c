/* Counts devices, as `clinfo -l` lists them, and does nothing else. */
#include "session.h"

int main(void)
{
    cl_platform_id platform;
    cl_uint count;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count));
    printf("%u\n", count);
    return 0;
}
