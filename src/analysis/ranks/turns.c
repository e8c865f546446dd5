#include "analysis/ranks/turns.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/select.h"

/* How far the kernels that have begun on a device reach. */
struct reach {
    uint64_t nccl, other;
};

/* A thread's request or launch. At the same call, requests come first, in their order. */
struct act {
    uint64_t call;
    /* Of the request, or of the turn. */
    uint32_t index;
    uint32_t thread;
    bool is_launch;
};

struct log {
    struct member member;
    ARRAY(struct collective) requests;
    ARRAY(struct act) acts;
    struct step_times step_times;
    /* By string id. NULL in a process that names no NCCL kernel. */
    bool *is_nccl;
    /* By device index, plus 1. */
    ARRAY(struct reach) reaches;
    uint32_t device;
    /* Since the end of the latest turn. */
    struct approach approach;
    uint64_t since, longest_work_ns, longest_gap_ns;
};

bool is_nccl_kernel(const char *name)
{
    /* As ncclKernel_, ncclDevKernel_ or ncclSymkDevKernel_, mangled or not. */
    const char *word = name ? strstr(name, "nccl") : NULL;
    return word && memmem(word, strcspn(word, "_:<( "), "Kernel", strlen("Kernel"));
}

static void begin(const struct sweep *sweep, void *state)
{
    struct log *log = state;
    const struct definitions *definitions = sweep->process->definitions;
    uint32_t count = definitions_count(definitions, TRACE_STRING);
    for (uint32_t id = 1; id <= count; id++) {
        if (!is_nccl_kernel(definitions_string(definitions, id)))
            continue;
        if (!log->is_nccl)
            log->is_nccl = xcalloc((size_t)count + 1, sizeof(bool));
        log->is_nccl[id] = true;
    }
}

static void see_request(const struct sweep *sweep, void *state, const struct trace_event *event)
{
    (void)sweep;
    struct log *log = state;
    const struct trace_collective *request = &event->collective;
    ARRAY_PUSH(&log->acts, (struct act){request->first_call, (uint32_t)log->requests.count,
                                        request->span.thread, false});
    ARRAY_PUSH(&log->requests, request->what);
}

/* Kernels come by start, so what one adds lies between its own kind's reach and the other's. */
static void add_overlap(struct log *log, const struct run *run, const struct trace_span *span,
                        uint32_t device, bool is_nccl)
{
    size_t index = device == NONE32 ? 0 : (size_t)device + 1;
    ARRAY_EXTEND(&log->reaches, index + 1);
    struct reach *reach = &log->reaches.items[index];
    uint64_t *own = is_nccl ? &reach->nccl : &reach->other;
    uint64_t from = MAX_OF(span->start, *own), to = is_nccl ? reach->other : reach->nccl;
    from = MAX_OF(from, run->from);
    to = MIN_OF(to, span->end);
    to = MIN_OF(to, run->to);
    log->member.overlap_ns += to > from ? to - from : 0;
    *own = MAX_OF(*own, span->end);
}

static void add_turn(struct log *log, const struct sweep *sweep, const struct trace_work *work,
                     uint32_t device)
{
    const struct trace_span *span = &work->span;
    bool is_first = !log->member.turns.count;
    log->member.has_several_devices |= !is_first && device != log->device;
    log->device = device;
    uint64_t between_ns = is_first || span->start < log->since ? 0 : span->start - log->since;
    log->approach.idle_ns = MIN_OF(log->approach.idle_ns, between_ns);
    log->approach.work_ns = between_ns - log->approach.idle_ns;
    struct turn turn = {
        .start = span->start,
        .end = span->end,
        .name = work->name,
        .approach = log->approach,
        .is_selected =
            select_time(sweep->process->run, span->start) && select_work(sweep->process, work),
        .is_warm_up = is_first || span->start < sweep->plan.start_up_until,
    };
    if (!work->graph)
        ARRAY_PUSH(&log->acts,
                   (struct act){work->call, (uint32_t)log->member.turns.count, span->thread, true});
    ARRAY_PUSH(&log->member.turns, turn);
    log->approach = (struct approach){0};
    log->longest_work_ns = log->longest_gap_ns = 0;
    log->since = MAX_OF(log->since, span->end);
}

static void see_work(const struct sweep *sweep, void *state, const struct trace_work *work,
                     const struct host_call *call)
{
    (void)call;
    struct log *log = state;
    if (!log->is_nccl)
        return;
    bool is_nccl = work->kind == WORK_KERNEL && log->is_nccl[work->name];
    uint32_t device = process_queue_device(sweep->process, work->queue);
    if (work->kind == WORK_KERNEL && (!is_nccl || select_work(sweep->process, work)))
        add_overlap(log, sweep->process->run, &work->span, device, is_nccl);
    if (is_nccl) {
        add_turn(log, sweep, work, device);
    } else if (work->span.end - work->span.start > log->longest_work_ns) {
        log->longest_work_ns = work->span.end - work->span.start;
        log->approach.work_path = work->span.path;
    }
}

static void see_gap(const struct sweep *sweep, void *state, const struct gap *gap)
{
    (void)sweep;
    struct log *log = state;
    log->approach.idle_ns += gap->end - gap->start;
    if (gap->end - gap->start > log->longest_gap_ns) {
        log->longest_gap_ns = gap->end - gap->start;
        /* On a shared device, what fills a late rank's pause is the others' waiting for it. */
        log->approach.gap_cause = gap->covers_host ? GAP_HOST : gap->cause;
        log->approach.gap_path = gap->covers_host ? gap->host_path : gap->path;
    }
}

static void see_step(const struct sweep *sweep, void *state, const struct step *step)
{
    step_times_add(&((struct log *)state)->step_times, sweep->process->run, &sweep->plan, step);
}

static int compare_acts(const void *left, const void *right)
{
    const struct act *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->call != b->call)
        return a->call < b->call ? -1 : 1;
    if (a->is_launch != b->is_launch)
        return a->is_launch ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

/* A group of several communicators runs in several kernels, in an order that is NCCL's own. */
static bool is_whole_group(const struct collective *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i].place != i || requests[i].communicator != requests->communicator)
            return false;
    return true;
}

/* Gives the member the requests, sorted by thread, and each group to the launch that follows it. */
static void tie_requests(struct log *log)
{
    if (!log->requests.count)
        return;
    struct act *acts = log->acts.items;
    qsort(acts, log->acts.count, sizeof(*acts), compare_acts);

    struct collective *sorted = xcalloc(log->requests.count, sizeof(*sorted));
    uint32_t first = 0, count = 0;
    for (const struct act *act = acts; act < acts + log->acts.count; act++) {
        if (act > acts && act->thread != act[-1].thread)
            first = count;
        if (!act->is_launch) {
            first = log->requests.items[act->index].place ? first : count;
            sorted[count++] = log->requests.items[act->index];
            continue;
        }
        struct turn *turn = &log->member.turns.items[act->index];
        turn->first_request = first;
        turn->request_count = is_whole_group(&sorted[first], count - first) ? count - first : 0;
        first = count;
    }
    log->member.requests = sorted;
}

static void member_deinit(struct member *member)
{
    free(member->turns.items);
    free(member->requests);
}

static void merge(const struct sweep *sweep, void *state, void *context)
{
    struct log *log = state;
    struct member *member = &log->member;
    struct translator *translator = &sweep->process->translator;
    tie_requests(log);
    member->usual = step_times_finish(&log->step_times);
    free(log->requests.items);
    free(log->acts.items);
    free(log->is_nccl);
    free(log->reaches.items);
    member->process = sweep->process->record;
    if (!member->turns.count &&
        (member->process->identity.rank == NONE32 || !member->process->all.work)) {
        member_deinit(member);
        return;
    }
    member->busy_ns = sweep->has_timeline ? 0 : NONE64;
    for (size_t i = 0; i < sweep->devices.count; i++)
        member->busy_ns += sweep->devices.items[i].busy_ns;
    for (size_t i = 0; i < member->turns.count; i++) {
        struct turn *turn = &member->turns.items[i];
        turn->name = translate_kernel_name(translator, turn->name);
        turn->approach.work_path = translate_path(translator, turn->approach.work_path);
        turn->approach.gap_path = translate_path(translator, turn->approach.gap_path);
    }
    ARRAY_PUSH(&((struct members *)context)->list, *member);
}

const struct rider turns_rider = {
    .state_size = sizeof(struct log),
    .kinds = 1U << TRACE_COLLECTIVE,
    .begin = begin,
    .event = see_request,
    .work = see_work,
    .gap = see_gap,
    .step = see_step,
    .merge = merge,
};

void members_deinit(struct members *members)
{
    for (size_t i = 0; i < members->list.count; i++)
        member_deinit(&members->list.items[i]);
    free(members->list.items);
}
