/* The totals of a stretch that was dragged over. */
#include <inttypes.h>
#include <stdlib.h>

#include "export/html/labels.h"
#include "export/html/parts.h"

struct sum {
    enum track_kind kind;
    /* A place in the labels' names. */
    uint32_t name;
    uint64_t count, total_ns;
};

struct sums {
    struct labels labels;
    ARRAY(struct sum) list;
    /* From a kind and a name to an index, plus 1. */
    struct map places;
};

static void add_span(struct track_key track, const struct span *span, void *context)
{
    struct sums *sums = context;
    if (track_has_values(track.kind))
        return;
    uint32_t name = labels_place(&sums->labels, track.kind, span->site.label);
    uint64_t key = (uint64_t)track.kind << 32 | name, place = map_get(&sums->places, key);
    if (!place) {
        ARRAY_PUSH(&sums->list, (struct sum){.kind = track.kind, .name = name});
        place = sums->list.count;
        map_put(&sums->places, key, place);
    }
    struct sum *sum = &sums->list.items[place - 1];
    sum->count++;
    /* As in reports, what never ended has no time. */
    if (!span->site.is_unfinished)
        sum->total_ns = sum_of(sum->total_ns, span->end - span->start);
}

static int compare_sums(const void *left, const void *right)
{
    const struct sum *a = left, *b = right;
    return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

void selection_append(struct buffer *out, struct loan *loan, struct interval time)
{
    struct sums sums = {0};
    labels_init(&sums.labels, &loan->process);
    events_visit(&loan->process, loan_memo(loan), time, add_span, &sums);
    if (sums.list.count)
        qsort(sums.list.items, sums.list.count, sizeof(struct sum), compare_sums);

    buffer_append_text(out, "{\"rows\":[");
    for (size_t i = 0; i < sums.list.count; i++) {
        const struct sum *sum = &sums.list.items[i];
        json_separate(out, i);
        buffer_printf(out, "{\"kind\":\"%s\",\"count\":%" PRIu64 ",\"total_ns\":%" PRIu64,
                      track_kind_name(sum->kind), sum->count, sum->total_ns);
        json_put_text(out, "name", intern_get(&sums.labels.names, sum->name + 1, NULL));
        buffer_append_byte(out, '}');
    }
    buffer_append_text(out, "]}");
    labels_deinit(&sums.labels);
    free(sums.list.items);
    map_deinit(&sums.places);
}
