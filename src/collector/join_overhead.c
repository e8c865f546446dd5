/*
 * An estimate of how much longer the program ran for being recorded.
 *
 * Only the agent's hooks can be timed. What CUPTI adds around them is modelled, with constants from
 * the benchmark (docs/performance.md), which also checks the sum against untraced runs.
 *
 * Time that the host loses counts only while the device keeps up with it. When a call's work starts
 * late, the host was ahead and would have waited anyway. Then what counts is the device's own time
 * for stamping that work.
 */
#include "collector/join.h"

#include "base/clock.h"

/* Work that starts this long after its call returned was queued behind other work. */
#define QUEUED_NS (100 * NS_PER_US)

enum {
    /* For CUPTI to call the hooks at a call's entry and exit. */
    CALLBACKS_NS = 300,
    /* Its record is made inside the call. As a share, it follows the host's speed and caches. */
    RECORD_PERCENT = 30,
    /* The rest of a longer call is a wait, or a module's load. */
    LONGEST_ISSUE_NS = 20000,
    /* For the device to stamp work that was queued. */
    WORK_STAMP_NS = 600,
    NODE_STAMP_NS = 200,
};

void overhead_note_call(struct joiner *joiner, const struct trace_call *call)
{
    const struct trace_function *function =
        definitions_get(joiner->definitions, TRACE_FUNCTION, call->function);
    joiner->overhead.calls++;
    joiner->overhead.has_cuda |= function && function->source == SOURCE_CUDA;
}

void overhead_note_issue(struct joiner *joiner, struct issue *issue)
{
    struct overhead *overhead = &joiner->overhead;
    issue->leading_calls = overhead->calls - overhead->calls_at_last_issue;
    overhead->calls_at_last_issue = overhead->calls;
}

static uint64_t cost_inside(uint64_t call_ns)
{
    return MIN_OF(call_ns, (uint64_t)LONGEST_ISSUE_NS) * RECORD_PERCENT / 100;
}

/* With no timeline, the sampler costs a launch about what a record would. */
void overhead_note_counted(struct joiner *joiner, const struct trace_call *call)
{
    if (joiner->overhead.has_cuda)
        joiner->overhead.record_ns += cost_inside(call->span.end - call->span.start);
}

/* Nearly all of a replay's call goes to its nodes' records, and counts where the device was idle.
 */
static uint64_t cost_of_replay(const struct overhead *overhead, const struct issue *issue,
                               const struct trace_span *first_node)
{
    uint64_t idle_from = MAX_OF(issue->span.start, overhead->device_busy_until);
    uint64_t idle_until = MIN_OF(issue->returned_at, first_node->start);
    return idle_until - MIN_OF(idle_from, idle_until);
}

void overhead_note_work(struct joiner *joiner, struct issue *issue, const struct trace_work *work)
{
    struct overhead *overhead = &joiner->overhead;
    const struct trace_span *span = &work->span;
    if (span->state != EVENT_DONE)
        return;
    bool is_first = issue->leading_calls > 0;
    bool is_prompt = is_first && span->start < issue->returned_at + QUEUED_NS;
    overhead->hidden_calls += is_prompt ? 0 : issue->leading_calls;
    issue->leading_calls = 0;
    if (wire_correlation_source(issue->correlation) != SOURCE_CUDA)
        return;

    if (work->graph && work->kind != WORK_GRAPH)
        overhead->record_ns +=
            NODE_STAMP_NS + (is_first ? cost_of_replay(overhead, issue, span) : 0);
    else
        overhead->record_ns +=
            is_prompt ? cost_inside(issue->returned_at - issue->span.start) : WORK_STAMP_NS;
    overhead->device_busy_until = MAX_OF(overhead->device_busy_until, span->end);
}

uint64_t overhead_estimate(const struct overhead *overhead)
{
    uint64_t felt_calls = overhead->calls - overhead->hidden_calls;
    double felt_share = overhead->calls ? (double)felt_calls / (double)overhead->calls : 1;
    /* The program can write anything there, and a double must fit the integer that it becomes. */
    uint64_t hook_ns = MIN_OF(overhead->hook_ns, (uint64_t)INT64_MAX);
    uint64_t callback_ns = overhead->has_cuda ? felt_calls * CALLBACKS_NS : 0;
    return (uint64_t)(felt_share * (double)hook_ns) + callback_ns + overhead->record_ns;
}
