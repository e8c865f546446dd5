/* Finds the process's CPython, if it has one. The agent does not link libpython. */
#pragma once

#include <stdint.h>

#include "agent/stack/python_layout.h"

/* Constant, and valid until the process ends. */
struct python {
    struct python_layout layout;
    /* PyGILState_GetThisThreadState and Py_IsInitialized. Neither needs the GIL. */
    void *(*this_thread)(void);
    int (*is_initialized)(void);
    /* The addresses of PyCode_Type and _PyEval_EvalFrameDefault. */
    uintptr_t code_type, loop;
};

/*
 * NULL while no supported interpreter is loaded; an unsupported one gets a notice. It looks again
 * only after a library was loaded. Call it with no lock held.
 */
const struct python *python_find(void);
