/*
 * Findings on a kernel's launch or its code. No timeline says how fast the fixed kernel would be,
 * so the gain is at most its whole time.
 *
 * Counters decide where they were measured: a fault must be there, and be frequent enough to cost
 * time. Without them, stall reasons can raise a suspicion. A counter that is missing is NAN, and
 * fails every comparison.
 */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/findings/rules.h"
#include "analysis/occupancy.h"
#include "base/clock.h"

#define SECTOR_BYTES 32
#define GLOBAL(what, operation) "l1tex__t_" what "_pipe_lsu_mem_global_op_" operation ".sum"
#define USED_BYTES(operation) "smsp__sass_data_bytes_mem_global_op_" operation ".sum"
#define LOCAL_SECTORS(operation) "l1tex__t_sectors_pipe_lsu_mem_local_op_" operation ".sum"
#define ATOMIC_LOAD(over) "lts__d_atomic_input_cycles_active." over ".pct_of_peak_sustained_elapsed"

enum {
    /* A kernel with more has traded its occupancy for work in flight, as matrix multiplies do. */
    FEW_REGISTERS = 64,
};

/* Returns the evidence, or NULL for a kernel that is fine. */
typedef const char *kernel_test(struct inquiry *inquiry, const struct kernel_facts *kernel);

struct code_rule {
    /* The preset that has its counters, and one of those. */
    const char *preset, *counter;
    /* `by_samples` may be NULL. */
    kernel_test *by_counters, *by_samples;
    const char *advice;
};

/* How often it happens in a nanosecond on each multiprocessor, which is about two cycles. */
static double pace_of(const struct inquiry *inquiry, const struct kernel_facts *kernel,
                      const char *counter)
{
    uint64_t units = inquiry->run->devices.count ? inquiry->run->devices.items[0].limits.units : 1;
    return counter_sums_rate(kernel->counters, counter) / NS_PER_S / (double)units;
}

/* The function's own name, which is also a pattern that needs no quotes. */
static const char *bare_name(struct inquiry *inquiry, const char *name)
{
    const char *anonymous = "(anonymous namespace)::", *end;
    while (*(end = name + strcspn(name, "<(")) && strncmp(end, anonymous, strlen(anonymous)) == 0)
        name = end + strlen(anonymous);
    const char *start = end;
    while (start > name && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    return start < end ? inquiry_text(inquiry, "%.*s", (int)(end - start), start) : ".";
}

static const char *confirmation(struct inquiry *inquiry, const char *preset, const char *kernel)
{
    return inquiry_text(inquiry, "kernpath record -e %s --kernel %s --launch-count 3 -- PROGRAM",
                        preset, bare_name(inquiry, kernel ? kernel : ""));
}

static void apply(struct inquiry *inquiry, const struct code_rule *rule)
{
    for (size_t i = 0; i < inquiry->kernels.list.count; i++) {
        const struct kernel_facts *kernel = &inquiry->kernels.list.items[i];
        bool is_counted = counter_sums_find(kernel->counters, rule->counter);
        kernel_test *test = is_counted ? rule->by_counters : rule->by_samples;
        const char *evidence = test ? test(inquiry, kernel) : NULL;
        if (!evidence)
            continue;
        const struct listing_row *line = kernel->hottest;
        if (line)
            evidence = inquiry_text(inquiry, "%s Samples point to %s:%" PRIu32 ".", evidence,
                                    base_name(line->file), line->line);
        const char *name = run_string(inquiry->run, kernel->name);
        struct finding finding = {
            .stack = kernel->path,
            .kernel = name,
            .gain_ns = kernel->total_ns,
            .step_gain_ns = NONE64,
            .share = NAN,
            .upper_bound = true,
            .evidence = evidence,
            .advice = rule->advice,
            .confirm = is_counted ? NULL : confirmation(inquiry, rule->preset, name),
        };
        inquiry_report(inquiry, finding);
    }
}

static const char *count_atomics(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    double most = counter_sums_value(kernel->counters, ATOMIC_LOAD("max"));
    double mean = counter_sums_value(kernel->counters, ATOMIC_LOAD("avg"));
    if (!(most >= 20 && most >= 8 * mean))
        return NULL;
    return inquiry_text(inquiry,
                        "Atomics keep one slice of the L2 cache busy %.0f%% of the time, and the "
                        "average slice %.1f%%.",
                        most, mean);
}

/* Warps wait to hand more to the memory system, or for it to take what they gave. */
static const char *sample_backlog(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    double share = kernel_stall_share(kernel, "lg_throttle", "drain");
    if (share < 0.25)
        return NULL;
    return inquiry_text(inquiry,
                        "Suspected: in %s of its samples, accesses to global memory were backed up "
                        "(lg_throttle, drain).",
                        amount_share(share).text);
}

static const char *sample_atomics(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    return kernel->has_atomics ? sample_backlog(inquiry, kernel) : NULL;
}

void find_atomic_contention(struct inquiry *inquiry)
{
    apply(inquiry, &(struct code_rule){"memory", ATOMIC_LOAD("max"), count_atomics, sample_atomics,
                                       "Sum within each warp or block first, and let one thread "
                                       "add the result; or spread the sums over several copies."});
}

#define CONFLICTS "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"

static const char *count_conflicts(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    double conflicts = pace_of(inquiry, kernel, CONFLICTS);
    double share =
        conflicts / pace_of(inquiry, kernel, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum");
    if (!(share >= 0.4 && conflicts >= 0.2))
        return NULL;
    return inquiry_text(inquiry,
                        "%s of its passes through shared memory are repeats for conflicts.",
                        amount_share(share).text);
}

static const char *sample_conflicts(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    double share = kernel_stall_share(kernel, "mio_throttle", "short_scoreboard");
    if (!kernel->has_shared_memory || share < 0.5)
        return NULL;
    return inquiry_text(inquiry,
                        "Suspected: %s of its samples wait for shared memory (mio_throttle, "
                        "short_scoreboard).",
                        amount_share(share).text);
}

void find_bank_conflicts(struct inquiry *inquiry)
{
    apply(inquiry,
          &(struct code_rule){"memory", CONFLICTS, count_conflicts, sample_conflicts,
                              "Pad each row of the shared array by one element, or swizzle "
                              "its index, so that a warp's threads use different banks."});
}

static const char *count_spills(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    double pace = pace_of(inquiry, kernel, LOCAL_SECTORS("ld")) +
                  pace_of(inquiry, kernel, LOCAL_SECTORS("st"));
    if (!(pace >= 0.2))
        return NULL;
    double sectors = counter_sums_rate(kernel->counters, LOCAL_SECTORS("ld")) +
                     counter_sums_rate(kernel->counters, LOCAL_SECTORS("st"));
    return inquiry_text(inquiry, "It moves %s to and from local memory.",
                        amount_rate((uint64_t)MIN_OF(sectors * SECTOR_BYTES, 1e18)).text);
}

void find_local_spill(struct inquiry *inquiry)
{
    apply(inquiry, &(struct code_rule){"memory", LOCAL_SECTORS("ld"), count_spills, NULL,
                                       "Unroll the loops over a thread's own arrays, so that each "
                                       "index is a constant, or allow more registers. nvcc -Xptxas "
                                       "-v shows the stack frame and the spills."});
}

#define THREAD_INSTRUCTIONS "smsp__thread_inst_executed.sum"

static const char *count_threads(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    double instructions = pace_of(inquiry, kernel, "smsp__inst_executed.sum");
    double threads = pace_of(inquiry, kernel, THREAD_INSTRUCTIONS) / instructions;
    if (!(threads <= 16 && instructions >= 1))
        return NULL;
    return inquiry_text(inquiry, "On average %.1f of a warp's 32 threads run each instruction.",
                        threads);
}

void find_divergence(struct inquiry *inquiry)
{
    apply(inquiry, &(struct code_rule){"instructions", THREAD_INSTRUCTIONS, count_threads, NULL,
                                       "Sort or compact the work, so that the threads of a warp "
                                       "take the same branches and loop equally long."});
}

static const char *count_sectors_of(struct inquiry *inquiry, const struct kernel_facts *kernel,
                                    const char *noun, const char *const counters[3])
{
    double sectors = pace_of(inquiry, kernel, counters[0]);
    double each = sectors / pace_of(inquiry, kernel, counters[1]);
    double used = pace_of(inquiry, kernel, counters[2]) / (sectors * SECTOR_BYTES);
    /* A warp that reads one value uses little of its sector too, but takes only that one. */
    if (!(each >= 8 && used <= 0.35 && sectors >= 0.05))
        return NULL;
    return inquiry_text(inquiry,
                        "A warp's %s touches %.1f sectors of 32 bytes, and uses %s of them.", noun,
                        each, amount_share(used).text);
}

static const char *count_sectors(struct inquiry *inquiry, const struct kernel_facts *kernel)
{
    static const char *const loads[] = {GLOBAL("sectors", "ld"), GLOBAL("requests", "ld"),
                                        USED_BYTES("ld")};
    static const char *const stores[] = {GLOBAL("sectors", "st"), GLOBAL("requests", "st"),
                                         USED_BYTES("st")};
    const char *evidence = count_sectors_of(inquiry, kernel, "load", loads);
    return evidence ? evidence : count_sectors_of(inquiry, kernel, "store", stores);
}

void find_uncoalesced(struct inquiry *inquiry)
{
    apply(inquiry, &(struct code_rule){"memory", USED_BYTES("ld"), count_sectors, sample_backlog,
                                       "Let threadIdx.x run along the dimension that is contiguous "
                                       "in memory, or transpose tiles in shared memory."});
}

static const struct device_limits *limits_of(const struct inquiry *inquiry,
                                             const struct suspect *suspect)
{
    return &inquiry->run->devices.items[suspect->waste.device].limits;
}

void find_small_grid(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->suspects.list.count; i++) {
        const struct suspect *suspect = &inquiry->suspects.list.items[i];
        if (suspect->waste.key.kind != WASTE_SMALL_GRID)
            continue;
        struct finding finding = inquiry_finding_of(inquiry, suspect);
        /* A collective leaves the device to others on purpose. */
        if (is_nccl_kernel(finding.kernel))
            continue;
        uint64_t blocks = shape_blocks(&suspect->waste.shape);
        finding.upper_bound = true;
        finding.evidence = inquiry_text(
            inquiry, "It ran alone with %" PRIu64 " block%s on %" PRIu64 " multiprocessors.",
            blocks, blocks == 1 ? "" : "s", limits_of(inquiry, suspect)->units);
        finding.advice = "Split the work into more blocks, batch several problems into one launch, "
                         "or run them side by side on several streams.";
        inquiry_report(inquiry, finding);
    }
}

static const char *occupancy_advice(enum occupancy_limit limit)
{
    if (limit == LIMIT_SHARED_MEMORY)
        return "Ask for less shared memory in each block, or put more threads into a block.";
    if (limit == LIMIT_REGISTERS)
        return "Lower the registers with __launch_bounds__, or split the kernel.";
    return "Put more threads into a block.";
}

void find_low_occupancy(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->suspects.list.count; i++) {
        const struct suspect *suspect = &inquiry->suspects.list.items[i];
        const struct waste *waste = &suspect->waste;
        const struct kernel_facts *kernel = kernel_list_find(&inquiry->kernels, waste->key.name);
        struct occupancy occupancy;
        if (waste->key.kind != WASTE_LOW_OCCUPANCY || !kernel ||
            !occupancy_of(limits_of(inquiry, suspect), &waste->shape, &occupancy))
            continue;
        double waiting = kernel_stall_share(kernel, "long_scoreboard", "short_scoreboard");
        if (waste->shape.registers > FEW_REGISTERS && waiting < 0.5)
            continue;
        struct finding finding = inquiry_finding_of(inquiry, suspect);
        finding.upper_bound = true;
        finding.evidence =
            inquiry_text(inquiry, "Only %" PRIu32 " warps fit, %s of the most; the limit is %s.",
                         occupancy.warps, amount_share(occupancy.share).text,
                         occupancy_limit_name(occupancy.limit));
        finding.advice = occupancy_advice(occupancy.limit);
        if (!counter_sums_find(kernel->counters, "smsp__warps_eligible.avg.per_cycle_active"))
            finding.confirm = confirmation(inquiry, "occupancy", finding.kernel);
        inquiry_report(inquiry, finding);
    }
}
