#include <math.h>

#include "analysis/allocators.h"
#include "analysis/findings/rules.h"

static const char *evidence_of(struct inquiry *inquiry, const struct leak *leak)
{
    const struct memory_space *space = &leak->space;
    uint64_t growth = space->held.growth_bytes, peak = space->held.peak_bytes;
    bool is_on_host = space->device == NONE32;
    const char *text = inquiry_text(
        inquiry, "%s memory grew by %s a step through %s steps after warm-up, %s of it here.",
        is_on_host ? "Pinned host" : "Device", amount_bytes(growth).text,
        amount_count(leak->steps).text, amount_bytes(MIN_OF(leak->line_growth_bytes, growth)).text);
    uint64_t capacity =
        is_on_host ? NONE64 : inquiry->run->devices.items[space->device].limits.memory_bytes;
    if (capacity == NONE64 || capacity <= peak || !growth)
        return text;
    return inquiry_text(inquiry, "%s At that rate the device is full within %s more steps.", text,
                        amount_count((capacity - peak) / growth + 1).text);
}

static const char *advice_for(struct inquiry *inquiry, const struct leak *leak)
{
    const struct allocator *allocator = allocator_of(inquiry->run, leak->stack);
    if (!allocator)
        return "Free what each step allocates, or allocate once and reuse it.";
    return inquiry_text(inquiry,
                        "This line only made %s's cache grow: look for a list or a sum that keeps "
                        "tensors from each step. %s",
                        allocator->name, allocator->advice);
}

/* Ranks leak alike, so each line is named once. */
void find_leak(struct inquiry *inquiry)
{
    CLEANUP(map_deinit) struct map lines = {0};
    for (size_t i = 0; i < inquiry->leaks.count; i++) {
        const struct leak *leak = &inquiry->leaks.items[i];
        uint32_t line = fold_line_path(&inquiry->folder, inquiry->run->definitions, leak->stack);
        if (map_get(&lines, line))
            continue;
        map_put(&lines, line, true);
        inquiry_report(inquiry, (struct finding){.stack = leak->stack,
                                                 .gain_ns = NONE64,
                                                 .step_gain_ns = NONE64,
                                                 .share = NAN,
                                                 .evidence = evidence_of(inquiry, leak),
                                                 .advice = advice_for(inquiry, leak)});
    }
}
