/* Finds the Python thread that one of PyTorch's autograd threads works for. */
#pragma once

#include <stdint.h>

#include "agent/stack/python_runtime.h"
#include "agent/stack/stack_table.h"

/* The state of one autograd thread. Only that thread uses it. */
struct autograd_worker;

/* NULL when the calling thread, `tid`, is not one of autograd's. */
struct autograd_worker *autograd_worker_create(uint32_t tid);
void autograd_worker_destroy(struct autograd_worker *worker);

/* The caller of the backward pass that the thread is running. It is searched once for each pass. */
struct stack_caller autograd_find_caller(struct autograd_worker *worker,
                                         const struct python *python);

bool autograd_is_worker_name(const char *name);
