/*
 * Each thread's open regions. They nest in the order in which they began, but need not end in
 * reverse: domains have their own stacks, and some regions are ended by any thread, at any time.
 */
#include "collector/join.h"

#include <string.h>

enum {
    /* Ending an outer region makes new paths for all inside it, so their number needs a bound. */
    MAX_NESTING = 128,
};

static bool is_shared(const struct open_region *region)
{
    return !(region->id & WIRE_REGION_ON_THREAD);
}

uint32_t regions_open_on(const struct thread *thread)
{
    size_t count = thread->regions.count;
    return count ? thread->regions.items[count - 1]->open_path : 0;
}

static uint32_t path_of(struct joiner *joiner, uint32_t parent, uint32_t frame)
{
    return definitions_add(joiner->definitions, TRACE_PATH, &(struct trace_path){parent, frame});
}

static void leave_owner(struct joiner *joiner, struct open_region *region)
{
    __auto_type open = &region->owner->regions;
    size_t index = open->count - 1;
    while (open->items[index] != region)
        index--;
    for (open->count--; index < open->count; index++) {
        struct open_region *inner = open->items[index + 1];
        uint32_t parent = index ? open->items[index - 1]->open_path : 0;
        inner->open_path = path_of(joiner, parent, inner->frame);
        open->items[index] = inner;
    }
    region->owner = NULL;
}

/* `end` is NONE64 for a region that the program never ended. */
static void end_region(struct joiner *joiner, struct open_region *region, uint64_t end)
{
    struct trace_event event = {.kind = TRACE_REGION, .span = region->span};
    event.span.end = MAX_OF(end, event.span.start);
    event.span.state = end == NONE64 ? EVENT_UNFINISHED : EVENT_DONE;
    if (windows_reach(joiner, event.span.start))
        trace_writer_add(joiner->writer, &event);
    if (region->owner)
        leave_owner(joiner, region);
    if (is_shared(region))
        map_remove(&joiner->shared_regions, region->id);
    free(region);
}

static struct open_region *find(const struct joiner *joiner, const struct thread *thread,
                                uint64_t id)
{
    if (!(id & WIRE_REGION_ON_THREAD))
        return map_pointer_of(map_get(&joiner->shared_regions, id));
    for (size_t index = thread->regions.count; index-- > 0;) {
        if (thread->regions.items[index]->id == id)
            return thread->regions.items[index];
    }
    return NULL;
}

/* 0 if the record makes no sense. */
static uint32_t frame_of(struct joiner *joiner, const struct wire_region_begin *record)
{
    if (record->length > MIN_OF(record->header.size - sizeof(*record), WIRE_MAX_REGION_NAME))
        return 0;
    struct trace_frame frame = {
        .offset = NONE64,
        .function = definitions_add_text(joiner->definitions, record->name, record->length),
        .module = id_table_get(&joiner->strings, record->domain),
        .line = NONE32,
        .kind = FRAME_REGION,
    };
    return definitions_add(joiner->definitions, TRACE_FRAME, &frame);
}

static void tell_of_many_regions(struct joiner *joiner)
{
    static const struct trace_notice notice = {
        .id = "too-many-regions",
        .message = "a thread had over 128 regions open at once: GPU work is not charged to the "
                   "further ones, and pushed ones are left out; check that each push has its pop",
        .severity = SEVERITY_INCOMPLETE,
    };
    if (!joiner->has_told_of_many_regions)
        trace_writer_add_notice(joiner->writer, &notice);
    joiner->has_told_of_many_regions = true;
}

bool regions_take_begin(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_region_begin *record = data;
    uint32_t frame = frame_of(joiner, record);
    if (!frame)
        return false;
    struct open_region *earlier = find(joiner, thread, record->id);
    if (earlier)
        end_region(joiner, earlier, NONE64);

    bool nests = thread->regions.count < MAX_NESTING;
    if (!nests) {
        tell_of_many_regions(joiner);
        if (record->id & WIRE_REGION_ON_THREAD)
            return true;
    }
    uint32_t path = path_of(joiner, nests ? regions_open_on(thread) : 0, frame);
    struct open_region *region = xmalloc(sizeof(*region));
    *region = (struct open_region){
        .span.start = join_time(joiner, record->header.time),
        .span.thread = thread->id,
        .span.region = path,
        .id = record->id,
        .frame = frame,
        .open_path = path,
        .owner = nests ? thread : NULL,
    };
    if (nests)
        ARRAY_PUSH(&thread->regions, region);
    if (is_shared(region))
        map_put(&joiner->shared_regions, region->id, map_value_of(region));
    return true;
}

bool regions_take_end(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_region_end *record = data;
    struct open_region *region = find(joiner, thread, record->id);
    if (region)
        end_region(joiner, region, join_time(joiner, record->header.time));
    return true;
}

bool regions_take_mark(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_region_begin *record = data;
    uint32_t frame = frame_of(joiner, record);
    if (!frame)
        return false;
    struct trace_event event = {.kind = TRACE_MARK};
    event.span.start = event.span.end = join_time(joiner, record->header.time);
    event.span.thread = thread->id;
    event.span.region = path_of(joiner, regions_open_on(thread), frame);
    trace_writer_add(joiner->writer, &event);
    return true;
}

void regions_end_thread(struct joiner *joiner, struct thread *thread)
{
    while (thread->regions.count) {
        struct open_region *region = thread->regions.items[thread->regions.count - 1];
        if (is_shared(region))
            leave_owner(joiner, region);
        else
            end_region(joiner, region, NONE64);
    }
    free(thread->regions.items);
}

static void report_one(struct joiner *joiner, struct open_region *region,
                       const struct open_report *report)
{
    struct trace_event event = {.kind = TRACE_REGION, .span = region->span};
    if (windows_reach(joiner, event.span.start))
        join_write_open(joiner, report, event, &region->is_announced);
}

void regions_report_open(struct joiner *joiner, struct thread *thread,
                         const struct open_report *report)
{
    if (thread) {
        for (size_t index = 0; index < thread->regions.count; index++) {
            if (!is_shared(thread->regions.items[index]))
                report_one(joiner, thread->regions.items[index], report);
        }
        return;
    }
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&joiner->shared_regions, &position));)
        report_one(joiner, map_pointer_of(entry->value), report);
}
