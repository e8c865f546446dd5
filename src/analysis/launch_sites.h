/* Where each kernel ran from, and how much: what its PC samples are split by. Ids are the run's. */
#pragma once

#include "base/alloc.h"
#include "base/intern.h"
#include "trace/totals.h"

struct open_process;

struct launch_site_key {
    /* `device` indexes the run's devices, or is NONE32. */
    uint32_t name, device, path, region;
};

struct launch_weight {
    uint64_t count, total_ns;
};

struct launch_site {
    struct launch_site_key key;
    /* Whatever the filter, and what passes it. */
    struct launch_weight all, selected;
    /* The number of the site of the same kernel that was added before it, or 0. */
    uint32_t earlier;
};

/* It starts zeroed. Sites are numbered from 1. */
struct launch_sites {
    struct intern keys;
    ARRAY(struct launch_site) list;
    /* From a kernel's name to the number of its latest site. */
    struct map latest;
};

void launch_sites_deinit(struct launch_sites *sites);

/* `selected` is from select_totals(), or the stored totals where those serve. For merge() alone. */
void launch_sites_add(struct launch_sites *sites, struct open_process *process,
                      const struct totals *selected);

/* A kernel's sites, one after another, from `previous` as NULL until NULL. */
const struct launch_site *launch_sites_next(const struct launch_sites *sites, uint32_t name,
                                            const struct launch_site *previous);
