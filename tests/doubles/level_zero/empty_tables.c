/* A getter for every table, unless tables.c has one. The loader refuses calls to empty entries. */
#include <level_zero/ze_api.h>

#define EMPTY_TABLE(getter)                                                                        \
    __attribute__((weak)) ze_result_t getter(ze_api_version_t version, void *table)                \
    {                                                                                              \
        (void)version, (void)table;                                                                \
        return ZE_RESULT_SUCCESS;                                                                  \
    }

#include "getters.inc"
