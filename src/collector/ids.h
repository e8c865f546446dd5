/* Maps the agent's ids of one kind to the trace's. A table starts zeroed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/alloc.h"

struct id_table {
    ARRAY(uint32_t) ids;
    size_t defined;
};

/* Ids are dense but for lost definitions, so a far jump is a damaged record. */
static inline bool id_is_plausible(size_t defined, uint32_t agent_id)
{
    return agent_id != 0 && agent_id <= defined + (1 << 20);
}

static inline bool id_table_set(struct id_table *table, uint32_t agent_id, uint32_t trace_id)
{
    if (!id_is_plausible(table->defined, agent_id))
        return false;
    table->defined++;
    ARRAY_EXTEND(&table->ids, (size_t)agent_id + 1);
    table->ids.items[agent_id] = trace_id;
    return true;
}

/* 0 for an unknown id. */
static inline uint32_t id_table_get(const struct id_table *table, uint32_t agent_id)
{
    return agent_id < table->ids.count ? table->ids.items[agent_id] : 0;
}

static inline void id_table_deinit(struct id_table *table)
{
    free(table->ids.items);
}
