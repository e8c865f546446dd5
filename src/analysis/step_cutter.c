/*
 * A step is over when the next begins, so the last one has no such end, and whatever the program
 * does after its loop would fall into it. It ends as soon as it has done all that the step before
 * it did, and is dropped if it never has.
 *
 * With --step, regions are on the host's clock and work follows later. So each region waits in a
 * queue with the id of its first call, until work of that call or a later one begins.
 */
#include "analysis/step_cutter.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

struct region_run {
    uint64_t start, end, first_call;
};

struct step_cutter {
    const struct open_process *process;
    const struct step_plan *plan;
    const struct intervals *windows;
    void (*visit)(const struct step *step, void *context);
    void *context;
    struct step_parts parts;

    /* While it is open, `end` is how far its work has come. */
    struct step step;
    bool is_open, is_cut;
    /* Of the open step: the queue of its first work, its window, and its region's end or 0. */
    uint32_t queue;
    size_t window;
    uint64_t region_end;
    /* How many steps have begun, and the last that ended. */
    uint64_t begun;
    struct step previous;
    /* By the run's devices, and one for an unknown device. */
    ARRAY(uint64_t) busy_until;

    ARRAY(struct region_run) regions;
    size_t next_region;
    /* The id of the latest call; its start, and the first id that began at that time. */
    uint64_t last_call, last_call_start, first_call_then;
    /* From a path of regions to 1, or to 2 if it is or lies in a step's region. */
    struct map verdicts;
};

void step_parts_init(struct step_parts *parts, const struct definitions *definitions)
{
    parts->replays = xcalloc(definitions_count(definitions, TRACE_GRAPH) + 1, sizeof(uint64_t));
}

void step_parts_deinit(struct step_parts *parts)
{
    free(parts->replays);
}

bool step_parts_begins(struct step_parts *parts, const struct trace_work *work)
{
    if (!work->graph || work->kind == WORK_GRAPH)
        return true;
    bool begins = work->call > parts->replays[work->graph];
    parts->replays[work->graph] = MAX_OF(parts->replays[work->graph], work->call);
    return begins;
}

uint64_t step_key(const struct step_plan *plan, const struct trace_work *work)
{
    if (plan->ignores_names)
        return hash_mix(hash_mix(2, work->span.path), work->kind);
    return work->graph ? hash_mix(hash_mix(0, work->graph), 0) : work_key_hash(work);
}

bool step_region_is(const struct definitions *definitions, uint32_t region, const char *name)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, region);
    const struct trace_frame *frame =
        node ? definitions_get(definitions, TRACE_FRAME, node->frame) : NULL;
    const char *found = frame ? definitions_string(definitions, frame->function) : NULL;
    if (!found || strncmp(found, name, strlen(name)) != 0)
        return false;
    const char *rest = found + strlen(name), *number = rest + strspn(rest, " #:=_-");
    return !*rest || (*number && !number[strspn(number, "0123456789")]);
}

struct step_cutter *step_cutter_create(const struct open_process *process,
                                       const struct step_plan *plan,
                                       const struct intervals *windows,
                                       void (*visit)(const struct step *step, void *context),
                                       void *context)
{
    struct step_cutter *cutter = xmalloc(sizeof(*cutter));
    *cutter = (struct step_cutter){
        .process = process, .plan = plan, .windows = windows, .visit = visit, .context = context};
    step_parts_init(&cutter->parts, process->definitions);
    ARRAY_EXTEND(&cutter->busy_until, process->run->devices.count + 1);
    return cutter;
}

void step_cutter_destroy(struct step_cutter *cutter)
{
    step_parts_deinit(&cutter->parts);
    free(cutter->busy_until.items);
    free(cutter->regions.items);
    map_deinit(&cutter->verdicts);
    free(cutter);
}

uint32_t step_cutter_kinds(const struct step_plan *plan)
{
    return 1U << TRACE_WORK | (plan->region ? 1U << TRACE_CALL | 1U << TRACE_REGION : 0);
}

/* Returns how far its work reaches. What lies beyond `limit` is the next step's busy time. */
static uint64_t close_step(struct step_cutter *cutter, uint64_t limit)
{
    struct step *step = &cutter->step;
    uint64_t reach = step->end;
    if (!cutter->is_open)
        return 0;
    cutter->is_open = false;
    limit = MAX_OF(limit, step->start);
    step->busy_ns -= reach > limit ? MIN_OF(reach - limit, step->busy_ns) : 0;
    step->end = MIN_OF(MAX_OF(reach, cutter->region_end), limit);
    if (!cutter->is_cut) {
        cutter->previous = *step;
        cutter->visit(step, cutter->context);
    }
    return reach;
}

/* `ready` is when the device could have begun it, and `region` may be NULL. */
static void open_step(struct step_cutter *cutter, const struct trace_work *work, uint32_t device,
                      uint64_t ready, const struct region_run *region)
{
    uint64_t start = cutter->begun ? ready : work->span.start;
    if (region)
        start = MIN_OF(MAX_OF(ready, region->start), work->span.start);
    size_t window = cutter->windows ? intervals_begun(cutter->windows, work->span.start) : 0;
    if (window)
        start = MAX_OF(start, cutter->windows->list.items[window - 1].start);

    bool is_same_device = cutter->step.device == device;
    uint64_t reach = close_step(cutter, is_same_device ? start : NONE64);
    uint64_t end = is_same_device ? MAX_OF(reach, start) : start;
    cutter->step = (struct step){
        .index = cutter->begun,
        .start = start,
        .end = end,
        .busy_ns = end - start,
        .opener = work_key(work),
        .device = device,
        .is_warm_up = cutter->begun < cutter->plan->warm_up,
    };
    cutter->begun++;
    cutter->is_open = true;
    cutter->is_cut = region && region->end == NONE64;
    cutter->region_end = region ? region->end : 0;
    cutter->queue = work->queue;
    cutter->window = window;
}

/* Work of other queues can fall on either side of a step's start, so it is no part of the shape. */
static void extend_step(struct step_cutter *cutter, const struct trace_work *work, bool is_part)
{
    struct step *step = &cutter->step;
    uint64_t start = MAX_OF(work->span.start, step->end);
    step->busy_ns += work->span.end > start ? work->span.end - start : 0;
    step->end = MAX_OF(step->end, work->span.end);
    step->gpu_ns = sum_of(step->gpu_ns, work->span.end - work->span.start);
    step->work_count++;
    if (is_part && (work->queue == cutter->queue || work->graph || cutter->plan->region))
        step->shape += step_key(cutter->plan, work);
    if (cutter->windows)
        cutter->is_cut |= intervals_begun(cutter->windows, work->span.start) != cutter->window;
}

static bool last_step_is_done(const struct step_cutter *cutter)
{
    return cutter->is_open && cutter->begun == cutter->plan->count &&
           cutter->step.shape == cutter->previous.shape;
}

static bool is_in_step_region(struct step_cutter *cutter, uint32_t path)
{
    const struct definitions *definitions = cutter->process->definitions;
    uint64_t verdict = map_get(&cutter->verdicts, path);
    if (!verdict) {
        const struct trace_path *node;
        uint32_t at = path;
        while ((node = definitions_get(definitions, TRACE_PATH, at)) &&
               !step_region_is(definitions, at, cutter->plan->region))
            at = node->parent;
        verdict = node ? 2 : 1;
        map_put(&cutter->verdicts, path, verdict);
    }
    return verdict == 2;
}

/* The latest region that had begun by the work's call, if no work has taken it yet. */
static const struct region_run *take_region(struct step_cutter *cutter, uint64_t call)
{
    const struct region_run *taken = NULL;
    while (cutter->next_region < cutter->regions.count &&
           cutter->regions.items[cutter->next_region].first_call <= call)
        taken = &cutter->regions.items[cutter->next_region++];
    return taken;
}

static const struct step *add_work(struct step_cutter *cutter, const struct trace_work *work)
{
    const struct step_plan *plan = cutter->plan;
    uint32_t device = process_queue_device(cutter->process, work->queue);
    uint64_t *busy_until = &cutter->busy_until.items[MIN_OF(device, cutter->busy_until.count - 1)];
    uint64_t ready = MIN_OF(*busy_until, work->span.start);
    bool is_part = step_parts_begins(&cutter->parts, work);
    *busy_until = MAX_OF(*busy_until, work->span.end);

    if (plan->region) {
        if (!is_in_step_region(cutter, work->span.region))
            return NULL;
        const struct region_run *region = take_region(cutter, work->call);
        if (region)
            open_step(cutter, work, device, ready, region);
    } else if (is_part && device == plan->device && step_key(cutter->plan, work) == plan->anchor) {
        open_step(cutter, work, device, ready, NULL);
    } else if (last_step_is_done(cutter) &&
               cutter->step.work_count >= cutter->previous.work_count) {
        close_step(cutter, NONE64);
    }
    if (!cutter->is_open || device != cutter->step.device)
        return NULL;
    extend_step(cutter, work, is_part);
    return &cutter->step;
}

static void add_region(struct step_cutter *cutter, const struct trace_span *span)
{
    if (!is_in_step_region(cutter, span->region) ||
        !step_region_is(cutter->process->definitions, span->region, cutter->plan->region))
        return;
    size_t left = cutter->regions.count - cutter->next_region;
    if (cutter->next_region > left) {
        memcpy(cutter->regions.items, cutter->regions.items + cutter->next_region,
               left * sizeof(struct region_run));
        cutter->regions.count = left;
        cutter->next_region = 0;
    }
    /* A scan yields calls before the regions that begin at the same time. */
    bool is_tied = span->start == cutter->last_call_start;
    struct region_run region = {span->start, span->state == EVENT_DONE ? span->end : NONE64,
                                is_tied ? cutter->first_call_then : cutter->last_call + 1};
    if (left && cutter->regions.items[cutter->regions.count - 1].first_call == region.first_call)
        cutter->regions.count--;
    ARRAY_PUSH(&cutter->regions, region);
}

const struct step *step_cutter_add(struct step_cutter *cutter, const struct trace_event *event)
{
    if (!cutter->plan->count)
        return NULL;
    if (event->kind == TRACE_WORK && event->span.state == EVENT_DONE)
        return add_work(cutter, &event->work);
    if (event->kind == TRACE_CALL) {
        if (event->span.start != cutter->last_call_start)
            cutter->first_call_then = event->call.id;
        cutter->last_call = event->call.id;
        cutter->last_call_start = event->span.start;
    } else if (event->kind == TRACE_REGION && cutter->plan->region) {
        add_region(cutter, &event->span);
    }
    return NULL;
}

void step_cutter_finish(struct step_cutter *cutter)
{
    if (cutter->plan->region || last_step_is_done(cutter))
        close_step(cutter, NONE64);
}

struct visitor {
    bool (*visit)(const struct step *step, void *context);
    void *context;
    bool is_done;
};

static void visit_until_done(const struct step *step, void *context)
{
    struct visitor *visitor = context;
    visitor->is_done = visitor->is_done || !visitor->visit(step, visitor->context);
}

void step_cutter_scan(const struct open_process *process, const struct step_plan *plan,
                      const struct intervals *windows,
                      bool (*visit)(const struct step *step, void *context), void *context)
{
    struct visitor visitor = {visit, context, false};
    struct step_cutter *cutter =
        step_cutter_create(process, plan, windows, visit_until_done, &visitor);
    struct trace_query query = {
        .kinds = step_cutter_kinds(plan), .to = NONE64, .skips_shapes = true};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; !visitor.is_done && (event = trace_scan_next(scan));)
        step_cutter_add(cutter, event);
    step_cutter_finish(cutter);
    trace_scan_destroy(scan);
    step_cutter_destroy(cutter);
}
