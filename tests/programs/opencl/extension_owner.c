/* opencl_extension_owner: prints the library that serves an extension function with no hook. */
#include <dlfcn.h>

#include "session.h"

int main(void)
{
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    void *function =
        clGetExtensionFunctionAddressForPlatform(platform, "clReleaseCommandBufferKHR");
    Dl_info library;
    puts(function && dladdr(function, &library) ? library.dli_fname : "absent");
    return 0;
}
