/* What the auditor calls in the agent, in place of the program's zeInit and zeInitDrivers. */
#pragma once

#include <stdint.h>

/* `loader` is the file name of the loaded loader, and `real` is the function to call. */
int kernpathZeInit(const char *loader, int (*real)(uint32_t), uint32_t flags);
int kernpathZeInitDrivers(const char *loader, int (*real)(uint32_t *, void *, void *),
                          uint32_t *count, void *drivers, void *description);
