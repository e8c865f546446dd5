/*
 * A call with no work yet stands for all that it issued. That is too coarse for a graph or a list
 * that stops halfway, and a CUDA copy's call does not say what it moves or where. So a source may
 * name a piece of work before it has finished, and from then on that piece is what is in flight.
 */
#include "collector/join.h"

#include <stdlib.h>

#include "base/hash.h"

enum {
    /* Only work whose records were lost stays for good. */
    MAX_PIECES = 1 << 16,
};

struct piece {
    struct trace_work row;
    bool is_announced;
};

static uint64_t key_of(const struct wire_work *record)
{
    return hash_mix(hash_mix(0, record->correlation), record->graph_node);
}

bool pending_add(struct pending *pending, const struct wire_work *record,
                 const struct trace_work *row)
{
    if (map_get(&pending->pieces, key_of(record)))
        return true;
    if (pending->pieces.count == MAX_PIECES)
        return false;
    struct piece *piece = xmalloc(sizeof(*piece));
    *piece = (struct piece){.row = *row};
    piece->row.piece = ++pending->count;
    map_put(&pending->pieces, key_of(record), map_value_of(piece));
    return true;
}

uint32_t pending_remove(struct pending *pending, const struct wire_work *record)
{
    if (!pending->pieces.count)
        return 0;
    AUTO_FREE struct piece *piece = map_pointer_of(map_remove(&pending->pieces, key_of(record)));
    return piece && piece->is_announced ? piece->row.piece : 0;
}

bool pending_has_any_before(const struct pending *pending, uint64_t time)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&pending->pieces, &position));) {
        if (((const struct piece *)map_pointer_of(entry->value))->row.span.start < time)
            return true;
    }
    return false;
}

void pending_report_open(struct joiner *joiner, const struct open_report *report)
{
    const struct map *pieces = &joiner->pending.pieces;
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(pieces, &position));) {
        struct piece *piece = map_pointer_of(entry->value);
        struct trace_event event = {.kind = TRACE_WORK, .work = piece->row};
        join_write_open(joiner, report, event, &piece->is_announced);
        piece->is_announced |= report->state == EVENT_CARRIED;
    }
    if (report->state == EVENT_UNFINISHED)
        joiner_count_loss(joiner, LOSS_LAUNCH_WITHOUT_WORK, pieces->count);
}
