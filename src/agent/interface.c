/* The agent's side of <kernpath/kernpath.h>. */
#include <kernpath/kernpath.h>

#include "agent/agent.h"
#include "agent/regions.h"
#include "agent/sources.h"
#include "agent/window.h"

static void region_push(const char *name)
{
    regions_push(REGIONS_OWN_DOMAIN, name);
}

static void region_pop(void)
{
    regions_pop(REGIONS_OWN_DOMAIN);
}

const struct kernpath_agent_ *kernpath_connect_v1(void);

AGENT_EXPORT const struct kernpath_agent_ *kernpath_connect_v1(void)
{
    static const struct kernpath_agent_ agent = {
        .region_push = region_push,
        .region_pop = region_pop,
        .start = window_program_starts,
        .stop = window_program_stops,
        .sample = sources_sample,
    };
    return agent_open_for_program() ? &agent : NULL;
}
