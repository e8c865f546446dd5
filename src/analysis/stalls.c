#include "analysis/stalls.h"

#include "analysis/table.h"

#include <stdlib.h>

#include "analysis/tally.h"
#include "base/escape.h"

#define DEVICE_PREFIX "smsp__pcsamp_warps_issue_stalled_"
#define REASONS_IN_TEXT 2
/* Of any reason in text but the first. */
#define LEAST_PERCENT 10

const struct stall_reason stall_reasons[] = {
    {"barrier", "The warp waits at a barrier for the other warps of its block.",
     "Even out the work before the barrier, use smaller blocks, or synchronize only the warps that "
     "share data."},
    {"branch_resolving", "The warp waits for a branch's target to be worked out.",
     "Unroll short loops, and turn small branches into selects."},
    {"dispatch_stall",
     "The instruction was ready, but the dispatcher held it back over a conflict.",
     "It is seldom large and has no direct cure: look at the next reason."},
    {"drain", "The warp has exited and waits for its last stores to leave.",
     "Coalesce the stores at the kernel's end, or spread them over the kernel."},
    {"gmma", "The warp waits for an asynchronous matrix multiply of its warp group.",
     "Expected in a well-fed matrix kernel. Otherwise keep more multiplies in flight before "
     "waiting."},
    {"imc_miss", "A constant operand, often a kernel's argument, missed the constant cache.",
     "Give short kernels more work, and keep constant data small and the same for a whole warp."},
    {"lg_throttle", "The queue of global and local memory instructions is full.",
     "Use fewer, wider and coalesced accesses, and check for spilled registers."},
    {"long_scoreboard",
     "The instruction needs the result of an earlier load from global, local or texture memory.",
     "Find that load. Coalesce it, issue it earlier, break chains of dependent loads, or keep the "
     "data in shared memory."},
    {"math_pipe_throttle",
     "The arithmetic unit that the instruction needs is busy with other warps.",
     "Do less of that arithmetic: lower the precision, avoid stray doubles, or use tensor cores."},
    {"membar", "The warp waits at a memory fence for its earlier accesses to become visible.",
     "Use fewer fences, and of the narrowest scope that is correct."},
    {"mio_throttle", "The queue for shared memory, shuffles and special math functions is full.",
     "Remove bank conflicts, and use fewer and wider accesses to shared memory."},
    {"misc", "The hardware gives no reason.", "It is seldom large: look at the next reason."},
    {"no_instructions", "The warp's next instruction has not been fetched yet.",
     "Shrink hot code that overflows the instruction cache by unrolling and inlining less, or give "
     "a very short kernel more work."},
    {"not_selected", "The warp was ready, and the scheduler chose another.",
     "There are warps enough to hide latency: only fewer instructions will help."},
    {STALL_SELECTED, "No stall: the warp issued this instruction.",
     "None is needed. Where it leads, only fewer instructions will help."},
    {"short_scoreboard",
     "The instruction needs the result of an earlier shared memory access, shuffle or special math "
     "function.",
     "Remove bank conflicts by padding or swizzling, and keep reused values in registers."},
    {"sleeping", "All threads of the warp sleep, are blocked or have yielded.",
     "Shorten the sleeps, or speed up what they wait for."},
    {"tex_throttle", "The queue of texture and surface instructions is full.",
     "Use fewer and wider fetches, or plain loads where no filtering is needed."},
    {"wait",
     "The warp waits out the fixed latency of the instruction before, as in a chain of "
     "arithmetic.",
     "Interleave independent chains, run more warps, or use instructions of lower latency."},
    {"warpgroup_arrive",
     "The warp waits for the others of its warp group before a matrix multiply.",
     "Even out the work of the group's four warps, and issue more multiplies at a time."},
    {0},
};

struct table *stall_reasons_tabulate(void)
{
    static const struct column columns[] = {
        COLUMN(stall_reason, name, COLUMN_TEXT),
        COLUMN(stall_reason, meaning, COLUMN_TEXT),
        COLUMN(stall_reason, cure, COLUMN_TEXT),
    };
    static const struct schema schema = {SCHEMA_OF(stall_reason, columns)};
    struct table *table = table_create(&schema);
    for (const struct stall_reason *reason = stall_reasons; reason->name; reason++)
        table_add(table, reason);
    return table;
}

const char *stall_short_name(const char *device_name)
{
    if (!device_name)
        return STALL_OTHER;
    size_t length = strlen(DEVICE_PREFIX);
    return strncmp(device_name, DEVICE_PREFIX, length) == 0 ? device_name + length : device_name;
}

void stall_counts_deinit(struct stall_counts *counts)
{
    free(counts->list.items);
    *counts = (struct stall_counts){0};
}

static bool comes_before(const struct stall_count *a, const struct stall_count *b)
{
    return a->samples != b->samples ? a->samples > b->samples : strcmp(a->name, b->name) < 0;
}

void stall_counts_add(struct stall_counts *counts, const char *name, uint64_t samples)
{
    size_t at = 0;
    while (at < counts->list.count && strcmp(counts->list.items[at].name, name) != 0)
        at++;
    ARRAY_EXTEND(&counts->list, at + 1);
    struct stall_count *list = counts->list.items;
    struct stall_count sum = {name, sum_of(list[at].samples, samples)};
    for (; at > 0 && comes_before(&sum, &list[at - 1]); at--)
        list[at] = list[at - 1];
    list[at] = sum;
}

void stall_counts_merge(struct stall_counts *counts, const struct stall_counts *more)
{
    for (size_t i = 0; i < more->list.count; i++)
        stall_counts_add(counts, more->list.items[i].name, more->list.items[i].samples);
}

char *stall_counts_json(const struct stall_counts *counts)
{
    struct buffer json = {0};
    buffer_append_byte(&json, '{');
    for (size_t i = 0; i < counts->list.count; i++) {
        buffer_append_text(&json, i ? ", " : "");
        escape_json(&json, counts->list.items[i].name);
        buffer_append_text(&json, ": ");
        buffer_append_decimal(&json, counts->list.items[i].samples, 1);
    }
    buffer_append_byte(&json, '}');
    return buffer_release(&json);
}

char *stall_counts_text(const struct stall_counts *counts)
{
    double all = 0;
    for (size_t i = 0; i < counts->list.count; i++)
        all += (double)counts->list.items[i].samples;

    struct buffer text = {0};
    for (size_t i = 0, shown = 0; i < counts->list.count && shown < REASONS_IN_TEXT; i++) {
        const struct stall_count *stall = &counts->list.items[i];
        if (!stall->samples || strcmp(stall->name, STALL_SELECTED) == 0)
            continue;
        double percent = 100 * (double)stall->samples / all;
        if (!shown || percent >= LEAST_PERCENT)
            buffer_printf(&text, "%s%s %.0f%%", shown++ ? ", " : "", stall->name, percent);
    }
    return buffer_release(&text);
}
