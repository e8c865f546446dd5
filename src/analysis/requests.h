/* Tells a server that waits for a request from a program that waits for its own data. */
#pragma once

#include "trace/definitions.h"

/* Whether a thread that sleeps at this path, in any definitions, waits for a request. */
bool path_awaits_request(const struct definitions *definitions, uint32_t path);
