/* The tracer on the loader's tracing layer. */
#pragma once

#include <stdbool.h>

#include "agent/level_zero/call.h"

/* Fills in all about the function of this name, which must stay valid. */
void l0_function_init(struct l0_function *function, const char *name);

/* After a successful init, once. Gives a notice if it fails. */
bool l0_tracer_start(void);
void l0_tracer_stop(void);

/* The generated prologues call this. `open_call` is the layer's word for the epilogue. */
void l0_tracer_prologue(uint32_t number, void *parameters, void **open_call);
