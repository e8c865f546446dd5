/* Errors that running work causes. They surface in some later call, and in every call after it. */
#pragma once

#include <stdint.h>

/* After a call has failed. `name` is the string of its result's name. */
void cuda_faults_check(int32_t result, uint32_t name);
