/*
 * The sides of a barrier end at about the same time, so the median difference of their ends is the
 * offset between two hosts. No side ends before another has begun, so each barrier also bounds the
 * offset from both sides. The error is the distance to the farther of the tightest bounds; if they
 * cross, the clocks have drifted, and it is the largest difference from the median.
 */
#include "analysis/ranks/job.h"

#include <stdlib.h>
#include <string.h>

#define UNALIGNED SIZE_MAX

/* Of one clock, against those that are aligned. */
struct readings {
    ARRAY(int64_t) offsets;
    int64_t least, most;
    /* The largest error of those clocks. */
    uint64_t inherited_ns;
};

void job_list_clocks(struct job *job)
{
    CLEANUP(intern_deinit) struct intern hosts = {0};
    for (size_t i = 0; i < job->members.list.count; i++) {
        struct member *member = &job->members.list.items[i];
        const char *host = member->process->identity.host;
        /* No host's name starts with a NUL. */
        size_t unknown[] = {0, i};
        bool is_new;
        uint32_t id = *host ? intern_add(&hosts, host, strlen(host), &is_new)
                            : intern_add(&hosts, unknown, sizeof(unknown), &is_new);
        member->clock = id - 1;
        if (is_new)
            ARRAY_PUSH(&job->clocks, (struct clock){.first_process = member->process});
    }
}

static const struct seat *find_anchor(const struct job *job, const struct meeting *meeting,
                                      size_t base)
{
    for (size_t i = 0; i < meeting->count && meeting->seats->is_barrier; i++)
        if (job->clocks.items[meeting->seats[i].member->clock].base == base)
            return &meeting->seats[i];
    return NULL;
}

static void read_meeting(const struct job *job, const struct meeting *meeting,
                         const struct seat *anchor, struct readings *all)
{
    const struct clock *known = &job->clocks.items[anchor->member->clock];
    uint64_t start = anchor->turn->start - (uint64_t)known->offset_ns;
    uint64_t end = anchor->turn->end - (uint64_t)known->offset_ns;
    for (const struct seat *seat = meeting->seats; seat < meeting->seats + meeting->count; seat++) {
        if (job->clocks.items[seat->member->clock].base != UNALIGNED)
            continue;
        struct readings *readings = &all[seat->member->clock];
        int64_t least = (int64_t)(seat->turn->start - end);
        int64_t most = (int64_t)(seat->turn->end - start);
        readings->least = readings->offsets.count ? MAX_OF(readings->least, least) : least;
        readings->most = readings->offsets.count ? MIN_OF(readings->most, most) : most;
        readings->inherited_ns = MAX_OF(readings->inherited_ns, known->error_ns);
        ARRAY_PUSH(&readings->offsets, (int64_t)(seat->turn->end - end));
    }
}

static int compare_offsets(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t distance(int64_t a, int64_t b)
{
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

static void set_clock(struct clock *clock, size_t base, struct readings *readings)
{
    int64_t *offsets = readings->offsets.items;
    size_t count = readings->offsets.count;
    qsort(offsets, count, sizeof(*offsets), compare_offsets);
    bool has_drifted = readings->least > readings->most;
    clock->base = base;
    clock->matches = count;
    clock->offset_ns = offsets[count / 2];
    uint64_t below = distance(clock->offset_ns, has_drifted ? offsets[0] : readings->least);
    uint64_t above = distance(clock->offset_ns, has_drifted ? offsets[count - 1] : readings->most);
    clock->error_ns = readings->inherited_ns + MAX_OF(below, above);
}

/* Aligns the clocks that share a barrier with an aligned one. Returns whether there were any. */
static bool align_neighbours(struct job *job, size_t base)
{
    AUTO_FREE struct readings *all = xcalloc(job->clocks.count, sizeof(*all));
    for (size_t i = 0; i < job->meetings.count; i++) {
        const struct seat *anchor = find_anchor(job, &job->meetings.items[i], base);
        if (anchor)
            read_meeting(job, &job->meetings.items[i], anchor, all);
    }
    bool has_grown = false;
    for (size_t i = 0; i < job->clocks.count; i++) {
        if (all[i].offsets.count)
            set_clock(&job->clocks.items[i], base, &all[i]);
        has_grown |= all[i].offsets.count > 0;
        free(all[i].offsets.items);
    }
    return has_grown;
}

void job_align_clocks(struct job *job)
{
    for (size_t i = 0; i < job->clocks.count; i++)
        job->clocks.items[i] =
            (struct clock){job->clocks.items[i].first_process, .base = UNALIGNED};
    for (size_t i = 0; i < job->clocks.count; i++) {
        if (job->clocks.items[i].base != UNALIGNED)
            continue;
        job->clocks.items[i].base = i;
        while (align_neighbours(job, i))
            continue;
    }
}
