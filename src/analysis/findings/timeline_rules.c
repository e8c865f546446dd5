/* Findings whose gain the timeline gives. waste.c finds them; here they are put into words. */
#include <inttypes.h>
#include <string.h>

#include "analysis/findings/rules.h"
#include "base/clock.h"

typedef const char *evidence_writer(struct inquiry *inquiry, const struct waste *waste);

static bool waits_for_loader(const struct inquiry *inquiry, const struct waste_key *key)
{
    const struct definitions *definitions = inquiry->run->definitions;
    for (uint32_t path = key->is_sampled ? key->path : 0; path;
         path = path_parent(definitions, path)) {
        const char *file = path_frame(definitions, path).file;
        if (file && strstr(file, "torch/utils/data/dataloader.py"))
            return true;
    }
    return false;
}

/* Completes the evidence that a rule has given for the suspect's waste. */
static void report(struct inquiry *inquiry, const struct suspect *suspect, struct finding finding)
{
    struct definitions *definitions = inquiry->run->definitions;
    if (suspect->lines > 1)
        finding.evidence = inquiry_text(
            inquiry, "%s That is the sum over %" PRIu32 " lines; %s loses most.", finding.evidence,
            suspect->lines, inquiry_line(inquiry, suspect->waste.key.path));
    if (suspect->processes > 1)
        finding.evidence =
            inquiry_text(inquiry, "%s %" PRIu32 " processes have it; this is the worst.",
                         finding.evidence, suspect->processes);
    if (inquiry->uses_python && !path_has_python(definitions, finding.stack) &&
        fold_lacks_source(&inquiry->folder, definitions, finding.stack))
        finding.evidence = inquiry_text(
            inquiry,
            "%s This thread runs no Python, so the trace cannot tell which line it served.",
            finding.evidence);
    inquiry_report(inquiry, finding);
}

static void report_each(struct inquiry *inquiry, enum waste_kind kind, evidence_writer *evidence,
                        const char *advice, const char *pytorch_advice)
{
    for (size_t i = 0; i < inquiry->suspects.list.count; i++) {
        const struct suspect *suspect = &inquiry->suspects.list.items[i];
        if (suspect->waste.key.kind != kind)
            continue;
        struct finding finding = inquiry_finding_of(inquiry, suspect);
        finding.evidence = evidence(inquiry, &suspect->waste);
        finding.advice = waits_for_loader(inquiry, &suspect->waste.key)
                             ? "The DataLoader is too slow. Give it more num_workers, or less to "
                               "do for each sample; with short epochs, persistent_workers=True."
                             : inquiry_advice(inquiry, advice, pytorch_advice);
        report(inquiry, suspect, finding);
    }
}

static struct amount each(uint64_t ns, const struct waste *waste)
{
    return time_text(ns / MAX_OF(waste->count, 1));
}

static const char *whereabouts(struct inquiry *inquiry, const struct waste_key *key)
{
    const char *line = inquiry_line(inquiry, key->path);
    if (key->is_sampled)
        return inquiry_text(inquiry, "Samples found the host mostly at %s.", line);
    const char *before = inquiry_line(inquiry, key->neighbour);
    if (strcmp(before, line) == 0)
        return inquiry_text(inquiry, "The host was between one call at %s and the next.", line);
    return inquiry_text(inquiry, "The host was between its calls at %s and %s.", before, line);
}

static const char *of_host(struct inquiry *inquiry, const struct waste *waste)
{
    const char *text = inquiry_text(
        inquiry, "The device had nothing to run %s times, for %s each. %s",
        amount_count(waste->count).text, each(waste->lost_ns + waste->shared_ns, waste).text,
        whereabouts(inquiry, &waste->key));
    if (waste->shared_ns < waste->lost_ns / 10)
        return text;
    return inquiry_text(inquiry,
                        "%s Of each, %s is counted under the call that drained the queue before.",
                        text, each(waste->shared_ns, waste).text);
}

void find_host_bound(struct inquiry *inquiry)
{
    report_each(inquiry, WASTE_HOST, of_host,
                "Make this host work faster, or do it ahead of time on other threads.",
                "if it fetches data, give the DataLoader num_workers; if it runs the model, use "
                "torch.compile or a larger batch.");
}

static const char *of_sync(struct inquiry *inquiry, const struct waste *waste)
{
    return inquiry_text(
        inquiry, "It left %s gaps of %s on average, which work sent ahead would have filled.",
        amount_count(waste->count).text, each(waste->lost_ns, waste).text);
}

void find_sync_in_loop(struct inquiry *inquiry)
{
    report_each(inquiry, WASTE_SYNC, of_sync,
                "Keep results on the device and read them every so many steps, or copy them "
                "asynchronously and look at them a step later.",
                ".item(), .cpu(), printing a tensor and .to() without non_blocking all wait; sum "
                "loss.detach() on the device.");
}

static const char *of_tiny_kernels(struct inquiry *inquiry, const struct waste *waste)
{
    return inquiry_text(inquiry, "%s short kernels each left the device idle for %s.",
                        amount_count(waste->count).text, each(waste->lost_ns, waste).text);
}

void find_tiny_kernels(struct inquiry *inquiry)
{
    report_each(
        inquiry, WASTE_TINY_KERNELS, of_tiny_kernels,
        "Fuse the kernels, give each more work, or record them once as a graph and replay "
        "that.",
        "use torch.compile(mode=\"reduce-overhead\"), a fused optimizer or a larger batch.");
}

static const char *of_small_copies(struct inquiry *inquiry, const struct waste *waste)
{
    return inquiry_text(inquiry, "%s copies of %s on average follow one another, and take %s each.",
                        amount_count(waste->count).text,
                        amount_bytes(waste->bytes / MAX_OF(waste->count, 1)).text,
                        each(waste->lost_ns, waste).text);
}

void find_small_copies(struct inquiry *inquiry)
{
    report_each(inquiry, WASTE_SMALL_COPIES, of_small_copies,
                "Pack the pieces into one buffer, and copy that once.",
                "torch.stack or torch.cat them first, then move the result.");
}

static struct amount rate_of(const struct waste *waste)
{
    double seconds = (double)MAX_OF(waste->work_ns, 1) / NS_PER_S;
    return amount_rate((uint64_t)MIN_OF((double)waste->bytes / seconds, (double)INT64_MAX));
}

static const char *of_pageable_copy(struct inquiry *inquiry, const struct waste *waste)
{
    return inquiry_text(inquiry,
                        "%s copies of %s ran at %s and held the host up. The gain takes pinned "
                        "memory to reach %" PRIu32 " GB/s.",
                        amount_count(waste->count).text,
                        amount_bytes(waste->bytes / MAX_OF(waste->count, 1)).text,
                        rate_of(waste).text, pinned_bytes_per_ns(inquiry->run, waste->device));
}

void find_pageable_copy(struct inquiry *inquiry)
{
    report_each(inquiry, WASTE_PAGEABLE_COPY, of_pageable_copy,
                "Keep the host's side in pinned memory, allocated once, and copy asynchronously.",
                "pin_memory=True, and .to(device, non_blocking=True).");
}

static const char *of_blocking_call(struct inquiry *inquiry, const struct waste *waste)
{
    return inquiry_text(inquiry, "It left the device idle %s times, for %s each.",
                        amount_count(waste->count).text, each(waste->lost_ns, waste).text);
}

void find_alloc_in_loop(struct inquiry *inquiry)
{
    report_each(inquiry, WASTE_ALLOCATION, of_blocking_call,
                "Allocate once before the loop and reuse the memory, or take it from a pool. A "
                "free also waits for the device.",
                "remove empty_cache(); if shapes vary, set "
                "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.");
}

void find_compile_in_loop(struct inquiry *inquiry)
{
    report_each(inquiry, WASTE_COMPILE, of_blocking_call,
                "Build each program, module or graph once and keep it. Pass what changes as an "
                "argument.",
                "TORCH_LOGS=recompiles says what changed; pad shapes, or use dynamic=True.");
}

static const char *of_serial_copy(struct inquiry *inquiry, const struct waste *waste)
{
    return inquiry_text(inquiry, "%s pinned copies of %s took %s each, with no kernel beside them.",
                        amount_count(waste->count).text,
                        amount_bytes(waste->bytes / MAX_OF(waste->count, 1)).text,
                        each(waste->work_ns, waste).text);
}

void find_no_overlap(struct inquiry *inquiry)
{
    report_each(inquiry, WASTE_SERIAL_COPY, of_serial_copy,
                "Use two buffers and two streams, and copy the next batch while this one is worked "
                "on.",
                "copy under torch.cuda.stream(side), and join with wait_stream().");
}

/* Some latency always remains, and the timeline does not say how much. */
void find_launch_latency(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->suspects.list.count; i++) {
        const struct suspect *suspect = &inquiry->suspects.list.items[i];
        const struct waste *waste = &suspect->waste;
        if (waste->key.kind != WASTE_LAUNCH)
            continue;
        uint64_t late_ns = MIN_OF(waste->late_ns, waste->lost_ns);
        uint64_t call_ns = waste->lost_ns - late_ns;
        struct finding finding = inquiry_finding_of(inquiry, suspect);
        finding.upper_bound = true;
        finding.evidence = inquiry_text(
            inquiry,
            "The device was idle %s times while work was on its way: on average for %s inside the "
            "call, and for %s after it had returned.",
            amount_count(waste->count).text, each(call_ns, waste).text, each(late_ns, waste).text);
        finding.advice =
            call_ns > late_ns
                ? inquiry_advice(inquiry,
                                 "The calls themselves are slow. Make fewer of them: give each "
                                 "more work, or record many as one graph and replay that.",
                                 "use a larger batch, or torch.compile(mode=\"reduce-overhead\").")
                : "The work was issued, yet the device did not start it. Check whether something "
                  "else uses the device, and if so record on a free one. Otherwise queue more or "
                  "longer work ahead, so that the delay passes while earlier work runs.";
        report(inquiry, suspect, finding);
    }
}
