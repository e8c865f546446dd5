/* ze_plugin_host PLUGIN [WORD...]: runs the plug-in's plugin_main(), and unloads it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!plugin) {
        fprintf(stderr, "%s\n", argc > 1 ? dlerror() : "usage: ze_plugin_host PLUGIN [WORD...]");
        return 2;
    }
    int status = ((int (*)(int, char **))dlsym(plugin, "plugin_main"))(argc - 1, argv + 1);
    dlclose(plugin);
    return status;
}
