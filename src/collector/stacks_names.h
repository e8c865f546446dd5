/* All that call paths know about particular libraries and functions, by their names. */
#pragma once

#include <stdbool.h>

#include "symbols/symbolizer.h"
#include "trace/definitions.h"

enum code_role {
    ROLE_PROGRAM,
    /* kernpath and CUPTI. */
    ROLE_PROFILER,
    /* Implements a GPU API, or loads what does. */
    ROLE_DRIVER,
    /* The C and C++ run-time libraries, which start processes and threads. */
    ROLE_RUNTIME,
    /* The executable's entry point. */
    ROLE_START,
    /* CPython: its loop, which runs Python frames, and the rest of it. */
    ROLE_PYTHON_LOOP,
    ROLE_PYTHON,
    /* Where autograd's own threads begin. */
    ROLE_AUTOGRAD_THREAD,
    /* DPC++'s scheduler: it takes a submission, visits a node of its graph, or enqueues one. */
    ROLE_SYCL_SUBMIT,
    ROLE_SYCL_VISIT,
    ROLE_SYCL_ENQUEUE,
};

enum code_role role_of_module(const char *path);
enum code_role role_of_function(enum code_role module_role, const struct source_frame *source);

/* Whether a function, which may be NULL, is named as CPython names its exports. */
bool is_python_api(const char *function);

/* A new string, such as "aten::addmm" or "AddmmBackward0"; NULL for any other function. */
char *operator_of(const char *function);

/* Stands for frames that are missing. */
struct trace_frame placeholder_frame(struct definitions *definitions, const char *text);
