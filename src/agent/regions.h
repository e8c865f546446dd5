/*
 * The program's regions and marks, from NVTX and from <kernpath/kernpath.h>. Call these from
 * outside the agent. A domain is a string's id, or 0 for the default one. A name may be NULL.
 */
#pragma once

#include <stdint.h>

/* Shows as the default domain, but has a stack of its own. */
#define REGIONS_OWN_DOMAIN UINT32_MAX

/* Each thread has a stack in each domain. Both return the region's depth in it from 0, or -1. */
int regions_push(uint32_t domain, const char *name);
int regions_pop(uint32_t domain);

/* A region that any thread can end. */
uint64_t regions_start(uint32_t domain, const char *name);
void regions_end(uint64_t id);

void regions_mark(uint32_t domain, const char *name);

/* For the life cycle alone. How many holds on the window the calling thread's regions have. */
uint32_t regions_holds_of_thread(void);
