/*
 * One file of torch.profiler, which Kineto writes in Chrome's trace format. Its events come by
 * category and not by time, and what they depend on can come last. So it is read whole, into a
 * sorter, before anything is written.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/intern.h"
#include "base/vocabulary.h"
#include "import/sorter.h"

/* The one built-in function that is kept: the call that waits for the backward pass. */
#define TORCH_BACKWARD_PREFIX "<built-in method run_backward "

/* Of two that start and end together, the earlier kind encloses the later. */
enum torch_kind {
    TORCH_IGNORED,
    TORCH_REGION,
    TORCH_PYTHON,
    TORCH_OPERATOR,
    TORCH_CALL,
    TORCH_MEMORY,
    TORCH_KERNEL,
    TORCH_COPY,
    TORCH_FILL,
    /* These do not go into the sorter. */
    TORCH_SYNC,
    TORCH_METADATA,
};

/* A number that the file lacks is NONE32 or NONE64. */
struct torch_event {
    /* From the profile's base time. */
    uint64_t start, end;
    /* Its place in the file. */
    uint64_t number;
    /* Or, of TORCH_MEMORY, the address. */
    uint64_t correlation;
    uint64_t bytes;
    /* One of the profile's names, or 0. */
    uint32_t name;
    uint32_t tid, device, stream, context, graph;
    uint32_t grid[3], block[3], registers, shared_bytes;
    /* Of a kernel that runs a collective, whose input has `bytes`. `group` is a name. */
    uint32_t group, group_size;
    uint8_t kind, source, operation;
    bool is_free, is_untimed, is_collective;
};

/* What Kineto says of a call that waits, or that signals what another waits for. */
struct torch_sync {
    uint32_t kind, event;
    uint32_t device, stream, context;
};

struct torch_device {
    uint32_t name;
    struct device_limits limits;
};

struct torch_profile {
    struct sorter *events;
    uint64_t event_count, first_start, last_end;
    struct intern names;
    uint64_t base_time;
    /* `host` is a name. */
    uint32_t pid, rank, ranks, host;
    /* Pointers by ordinal and by correlation, and names by tid. */
    struct map devices, syncs, thread_names;
    /* The correlations that have work, 64 to a word. */
    struct map worked;
    /* Events of a known kind that lack a usable time. */
    uint64_t unreadable;
    bool is_cut;
};

/* `folder` takes a temporary file. The profile needs torch_profile_deinit() after an error too. */
struct error *torch_profile_read(const char *path, const char *folder,
                                 struct torch_profile *profile);
void torch_profile_deinit(struct torch_profile *profile);

/* "" for 0. */
static inline const char *torch_profile_name(const struct torch_profile *profile, uint32_t name)
{
    return name ? intern_get(&profile->names, name, NULL) : "";
}

static inline bool torch_profile_has_work(const struct torch_profile *profile, uint64_t correlation)
{
    return map_get(&profile->worked, correlation / 64) >> correlation % 64 & 1;
}
