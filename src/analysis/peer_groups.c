#include "analysis/peer_groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"

void peer_groups_deinit(struct peer_groups *groups)
{
    for (size_t i = 0; i < groups->list.count; i++)
        free(groups->list.items[i].members.items);
    free(groups->list.items);
    intern_deinit(&groups->places);
}

void peer_groups_add(struct peer_groups *groups, struct peer_place place, size_t process)
{
    uint32_t id = intern_add(&groups->places, &place, sizeof(place), NULL);
    ARRAY_EXTEND(&groups->list, id);
    struct peer_group *group = &groups->list.items[id - 1];
    group->place = place;
    if (!group->members.count || group->members.items[group->members.count - 1] != process)
        ARRAY_PUSH(&group->members, process);
}

size_t *peer_groups_smallest(const struct peer_groups *groups, const struct run *run)
{
    size_t *sizes = xcalloc(run->processes.count, sizeof(*sizes));
    for (size_t i = 0; i < groups->list.count; i++) {
        const struct peer_group *group = &groups->list.items[i];
        for (size_t j = 0; j < group->members.count; j++) {
            size_t *size = &sizes[group->members.items[j]];
            *size = *size ? MIN_OF(*size, group->members.count) : group->members.count;
        }
    }
    return sizes;
}

static const struct trace_identity *member(const struct peer_group *group, const struct run *run,
                                           size_t index)
{
    return &run->processes.items[group->members.items[index]].identity;
}

/* Processes come by rank, and several can have the same. */
static bool continues(uint32_t rank, uint32_t next)
{
    return rank != NONE32 && next != NONE32 && next - rank <= 1;
}

const char *peer_group_members(const struct peer_group *group, struct run *run)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < group->members.count; i++) {
        const struct trace_identity *first = member(group, run, i);
        uint32_t last = first->rank;
        while (i + 1 < group->members.count && continues(last, member(group, run, i + 1)->rank))
            last = member(group, run, ++i)->rank;

        buffer_append_text(&text, text.size ? "," : "");
        if (first->rank == NONE32)
            buffer_printf(&text, "pid %" PRIu32, first->pid);
        else if (last == first->rank)
            buffer_printf(&text, "%" PRIu32, last);
        else
            buffer_printf(&text, "%" PRIu32 "-%" PRIu32, first->rank, last);
    }
    return run_keep_text(run, buffer_text(&text));
}
