/* The arguments and results of Unified Runtime's calls. */
#pragma once

#include "agent/arguments/calls.h"
#include "agent/sycl/functions.h"
#include "base/xpti.h"

/* Before the first call, with the version that ur.call was announced as. */
void ur_arguments_open(unsigned major, unsigned minor);

#define UR_MAX_TEXT 4096

/* `call` may point into the rest. */
struct ur_arguments {
    struct api_call call;
    const char *text;
    char room[UR_MAX_TEXT];
};

/* Describes nothing unless --api=args. */
void ur_arguments_describe(struct ur_arguments *arguments, struct sycl_function *function,
                           const struct xpti_function *call, bool is_end);

/* A string's id. */
uint32_t ur_result_name(int32_t result);
