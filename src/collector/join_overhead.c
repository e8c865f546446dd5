/*
 * An estimate of how much longer the program ran for being recorded.
 *
 * Only the agent's hooks can be timed. What CUPTI adds around them is modelled, with constants from
 * the benchmark (docs/performance.md), which also checks the sum against untraced runs.
 *
 * Time that the host loses counts only while the device keeps up with it. When a call's work starts
 * late, the host was ahead and would have waited anyway. Then what counts is the device's own time
 * for stamping that work, as it does for each node of a graph.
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
    DEVICE_STAMP_NS = 600,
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

void overhead_note_work(struct joiner *joiner, struct issue *issue, const struct trace_span *work)
{
    struct overhead *overhead = &joiner->overhead;
    if (work->state != EVENT_DONE)
        return;
    uint64_t leading_calls = issue->leading_calls;
    issue->leading_calls = 0;
    bool is_prompt = leading_calls && work->start < issue->returned_at + QUEUED_NS;
    if (!is_prompt)
        overhead->hidden_calls += leading_calls;
    if (wire_correlation_source(issue->correlation) != SOURCE_CUDA)
        return;
    uint64_t issue_ns = MIN_OF(issue->returned_at - issue->span.start, (uint64_t)LONGEST_ISSUE_NS);
    overhead->record_ns += is_prompt ? issue_ns * RECORD_PERCENT / 100 : DEVICE_STAMP_NS;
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
