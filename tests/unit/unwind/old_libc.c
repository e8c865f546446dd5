/* Hides what the unwinder takes from glibc only where it is there. */
#include <string.h>

void *__real_dlsym(void *handle, const char *name);
void *__wrap_dlsym(void *handle, const char *name);

void *__wrap_dlsym(void *handle, const char *name)
{
    if (strcmp(name, "_dl_find_object") == 0 || strcmp(name, "_rtld_global") == 0)
        return NULL;
    return __real_dlsym(handle, name);
}
