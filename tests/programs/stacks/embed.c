/* stacks_embed LIBPYTHON CODE: issues work before it loads Python, inside it, and after its end. */
#include <dlfcn.h>
#include <stdio.h>

#include "work.h"

int main(int argc, char **argv)
{
    issue_work(0);
    void *python = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!python) {
        fprintf(stderr, "no Python: %s\n", dlerror());
        return 1;
    }
    void (*initialize)(void) = dlsym(python, "Py_Initialize");
    int (*run)(const char *) = dlsym(python, "PyRun_SimpleString");
    void (*finalize)(void) = dlsym(python, "Py_Finalize");
    issue_work(0);
    initialize();
    int status = run(argv[2]);
    finalize();
    dlclose(python);
    issue_work(0);
    return status;
}
