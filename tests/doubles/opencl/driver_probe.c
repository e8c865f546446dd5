/*
 * A test double for the first thing that a Khronos or NVIDIA loader does, and ocl-icd does not: it
 * asks the library in OCL_ICD_FILENAMES for its platforms, and unloads it when it has none.
 * Preload it, and the program's own loader does the rest.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

__attribute__((constructor)) static void probe(void)
{
    const char *path = getenv("OCL_ICD_FILENAMES");
    if (!path)
        return;
    void *library = dlopen(path, RTLD_NOW);
    void *(*find)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    int32_t (*get_platforms)(uint32_t, void **, uint32_t *) = find("clIcdGetPlatformIDsKHR");
    uint32_t count = 0;
    if (get_platforms(0, NULL, &count) == 0 && count > 0)
        abort();
    dlclose(library);
}
