/*
 * What this machine's drivers say. A vendor's library can crash, hang or print, so each question
 * is put in a child process with a time limit. The few declarations that this takes are repeated
 * here, so that a build without a vendor's headers can still say what it is missing.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/uuid.h"

enum {
    PROBE_TEXT = 256,
    PROBE_DEVICE_LIMIT = 64,
};

/* The first member of every probe's result. */
struct probe_outcome {
    /* The library could be loaded. */
    bool found;
    /* Its real path, or empty. */
    char library[PATH_MAX];
    /* Empty when all went well. */
    char problem[PROBE_TEXT * 2];
};

/*
 * Calls `ask` in a child, on a zeroed result that comes back as far as it was filled in. No
 * agent records there, and no other tool's is loaded.
 */
void probe_run(void (*ask)(void *result, const char *argument), const char *argument, void *result,
               size_t size);

/*
 * These three are for the child. The last two end it with a problem if they fail. The outcome
 * describes the first library that is loaded.
 */
_Noreturn void probe_fail(const char *format, ...) PRINTF_LIKE(1, 2);
void *probe_load(const char *library);
void *probe_symbol(void *library, const char *name);

/* A text is empty and a number is NONE32 or NONE64 when it is not known. */
struct probed_device {
    char name[PROBE_TEXT], platform[PROBE_TEXT];
    char uuid[UUID_TEXT_SIZE], compute_capability[24];
    uint64_t memory_bytes;
    uint32_t units;
};

struct probed_devices {
    struct probe_outcome outcome;
    /* CUDA only: 1000 * major + 10 * minor. */
    int driver_version;
    uint32_t count;
    struct probed_device devices[PROBE_DEVICE_LIMIT];
};

void probe_cuda_devices(struct probed_devices *result);
void probe_level_zero_devices(struct probed_devices *result);
void probe_opencl_devices(struct probed_devices *result);

struct probed_cupti {
    struct probe_outcome outcome;
    /* cuptiGetVersion()'s, or 0. */
    unsigned version;
};

/* With no driver it is only loaded: some releases crash in any call then. */
void probe_cupti(const char *path, bool has_driver, struct probed_cupti *result);

/* Whether the OpenCL loader loads the agent when `variable` names it. */
bool probe_opencl_hook(const char *variable, const char *agent);

/* Whether the Level Zero loader can make a tracer. */
void probe_level_zero_tracer(struct probe_outcome *outcome);
