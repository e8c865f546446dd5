/* What tells one kernel or copy from another, whatever its stream and its regions. */
#pragma once

#include "base/hash.h"
#include "trace/totals.h"

static inline struct totals_key work_key(const struct trace_work *work)
{
    return (struct totals_key){.event_kind = TRACE_WORK,
                               .path = work->span.path,
                               .work_kind = work->kind,
                               .name = work->name,
                               .graph = work->graph,
                               .direction = work->direction};
}

static inline uint64_t work_key_hash(const struct trace_work *work)
{
    return hash_mix(hash_mix(1, (uint64_t)work->span.path << 32 | work->name),
                    (uint64_t)work->graph << 32 | work->kind << 16 | work->direction);
}
