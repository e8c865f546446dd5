#include "cli/selection.h"

#include <stdlib.h>

#include "trace/directory.h"

const struct option_spec selection_options[] = {
    OPTION("from", OPTION_TIME, struct selection, from, .value = "T",
           .help = "only what starts T or more after the trace's start"),
    OPTION("to", OPTION_TIME, struct selection, to, .value = "T",
           .help = "only what starts before T"),
    OPTION("region", OPTION_TEXT, struct selection, region, .value = "NAME",
           .help = "only what was issued inside a region of this name"),
    OPTION("kernel", OPTION_TEXT, struct selection, kernel, .value = "REGEX",
           .help = "only kernels whose name matches"),
    OPTION("rank", OPTION_COUNT, struct selection, rank, .value = "N", .help = "only this rank"),
    OPTION("device", OPTION_COUNT, struct selection, device, .value = "N",
           .help = "only this device, as the summary numbers them"),
    OPTION("strict", OPTION_SWITCH, struct selection, strict,
           .help = "exit with 2 if the trace is incomplete"),
    {0},
};

struct error *selection_check(const struct selection *selection)
{
    if (selection->from >= selection->to)
        return error_create("--to must be later than --from");
    if ((selection->rank != NONE64 && selection->rank >= NONE32) ||
        (selection->device != NONE64 && selection->device >= NONE32))
        return error_create("--rank and --device take numbers below %u", NONE32);
    return NULL;
}

struct error *trace_list_init(struct trace_list *list, const struct operands *operands)
{
    if (!operands->count)
        TRY(trace_directory_newest(".", &list->newest));
    list->names = (const char *const *)(list->newest ? &list->newest : operands->words);
    list->count = list->newest ? 1 : (size_t)operands->count;
    return NULL;
}

void trace_list_deinit(struct trace_list *list)
{
    free(list->newest);
}

struct error *selection_open_run(const struct selection *selection, enum detail detail,
                                 const char *const *traces, size_t count, struct run **run)
{
    struct filter filter = {
        .from = selection->from,
        .to = selection->to,
        .region = selection->region,
        .kernel = selection->kernel,
        .rank = (uint32_t)selection->rank,
        .device = (uint32_t)selection->device,
        .share = selection->share,
        .share_count = selection->share_count,
        .detail = detail,
    };
    for (size_t i = 0; i < count; i++)
        TRY(trace_directory_check(traces[i]));
    return run_open(traces, count, &filter, run);
}
