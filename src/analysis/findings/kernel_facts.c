#include "analysis/findings/kernel_facts.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analysis/counters.h"
#include "analysis/stack.h"
#include "base/clock.h"

#define LEAST_SHARE 0.05
/* A shorter kernel is mostly its own start and end, whatever its code. */
#define LEAST_MEAN_NS (20 * NS_PER_US)

static const struct column line_columns[] = {
    COLUMN(listing_row, samples, COLUMN_COUNT),
    COLUMN(listing_row, share, COLUMN_SHARE),
};

static const struct schema lines_schema = {SCHEMA_OF(listing_row, line_columns), .sort = "samples",
                                           .form = FORM_LINES};

enum {
    LEAST_SAMPLES = 200,
};

static bool enters_library(const struct run *run, uint32_t path, const char *prefix)
{
    for (; path; path = path_parent(run->definitions, path)) {
        const char *module = path_frame(run->definitions, path).module;
        if (module && strncmp(base_name(module), prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}

static bool is_vendors(const struct run *run, uint32_t path)
{
    static const char *const libraries[] = {"libcublas", "libcudnn",    "libcufft",   "libcurand",
                                            "libnccl",   "libcusolver", "libcusparse"};
    for (size_t i = 0; i < ARRAY_LENGTH(libraries); i++)
        if (enters_library(run, path, libraries[i]))
            return true;
    return false;
}

static bool by_name(struct run *run, struct totals_key *key, void *unused)
{
    (void)run, (void)unused;
    *key = (struct totals_key){.work_kind = key->work_kind, .name = key->name};
    return true;
}

static uint32_t main_path_of(const struct run *run, uint32_t name)
{
    const struct totals_row *best = NULL;
    for (size_t i = 0; i < run->totals.rows.count; i++) {
        const struct totals_row *row = &run->totals.rows.items[i];
        if (row->key.event_kind == TRACE_WORK && row->key.name == name &&
            (!best || row->total_ns > best->total_ns))
            best = row;
    }
    return best ? best->key.path : 0;
}

static uint64_t working_processes(const struct run *run)
{
    uint64_t count = 0;
    for (size_t i = 0; i < run->processes.count; i++)
        count += run->processes.items[i].selected.work > 0;
    return MAX_OF(count, 1);
}

static uint64_t time_of(const struct ledger_line *line)
{
    return line->total_ns == NONE64 ? 0 : line->total_ns;
}

static void list_kernels(struct kernel_list *kernels, struct run *run, const struct ledger *ledger)
{
    double all_ns = 0;
    for (size_t i = 0; i < ledger->samples.count; i++) {
        struct ledger_line line = ledger_line(ledger, i);
        all_ns += (double)time_of(&line);
    }
    for (size_t i = 0; i < ledger->samples.count; i++) {
        struct ledger_line line = ledger_line(ledger, i);
        uint64_t ns = time_of(&line),
                 count = line.totals->timed ? line.totals->timed : line.totals->count;
        if (line.totals->key.work_kind != WORK_KERNEL || ns / MAX_OF(count, 1) < LEAST_MEAN_NS ||
            (double)ns < LEAST_SHARE * all_ns)
            continue;
        struct kernel_facts kernel = {
            .name = line.totals->key.name,
            .path = main_path_of(run, line.totals->key.name),
            .total_ns = ns / working_processes(run),
            .share = (double)ns / all_ns,
            .stalls = run_keep_stalls(run, line.samples),
            .counters = line.counters,
        };
        if (!is_vendors(run, kernel.path))
            ARRAY_PUSH(&kernels->list, kernel);
    }
}

/* The rows come with the most samples first. */
static void read_lines(struct kernel_facts *kernel, const char *name, const struct table *lines)
{
    for (size_t i = 0; i < lines->rows.count; i++) {
        const struct listing_row *row = lines->rows.items[i];
        if (row->kernel != name || !row->file)
            continue;
        bool is_atomic = row->source && strcasestr(row->source, "atomic");
        if (!kernel->hottest || (is_atomic && !kernel->has_atomics))
            kernel->hottest = row;
        kernel->has_atomics |= is_atomic;
    }
}

void kernel_list_init(struct kernel_list *kernels, struct run *run)
{
    *kernels = (struct kernel_list){0};
    AUTO_LEDGER struct ledger ledger = {0};
    run_group_work(run, by_name, NULL, &ledger);
    counters_group(run, by_name, NULL, &ledger);
    list_kernels(kernels, run, &ledger);
    if (!run->samples.rows.count || !kernels->list.count)
        return;

    kernels->lines = table_create(&lines_schema);
    listing_fill(run, kernels->lines);
    table_sort_default(kernels->lines);
    for (size_t i = 0; i < kernels->list.count; i++) {
        struct kernel_facts *kernel = &kernels->list.items[i];
        read_lines(kernel, run_string(run, kernel->name), kernels->lines);
    }
}

void kernel_list_deinit(struct kernel_list *kernels)
{
    free(kernels->list.items);
    if (kernels->lines)
        table_destroy(kernels->lines);
}

struct kernel_facts *kernel_list_find(const struct kernel_list *kernels, uint32_t name)
{
    for (size_t i = 0; i < kernels->list.count; i++)
        if (kernels->list.items[i].name == name)
            return &kernels->list.items[i];
    return NULL;
}

static bool can_be_counted(const struct run *run)
{
    for (size_t i = 0; i < run->devices.count; i++)
        if (run->devices.items[i].source == SOURCE_CUDA)
            return true;
    return false;
}

const char *kernel_list_note(const struct kernel_list *kernels, const struct run *run)
{
    if (!kernels->list.count || !can_be_counted(run) || counters_were_recorded(run))
        return NULL;
    return "Faults inside kernels show for certain only in counters. Record again with "
           "`-e memory,instructions --launch-count 3`, and name that trace after this one.";
}

double kernel_stall_share(const struct kernel_facts *kernel, const char *reason, const char *other)
{
    double all = 0, found = 0;
    for (size_t i = 0; kernel->stalls && i < kernel->stalls->list.count; i++) {
        const struct stall_count *stall = &kernel->stalls->list.items[i];
        all += (double)stall->samples;
        if (strcmp(stall->name, reason) == 0 || strcmp(stall->name, other) == 0)
            found += (double)stall->samples;
    }
    return all < LEAST_SAMPLES ? 0 : found / all;
}
