/* kernpath list: what can be measured. */
#include <stdlib.h>
#include <string.h>

#include "analysis/stalls.h"
#include "cli/command.h"
#include "cli/list_counters.h"
#include "cli/options.h"
#include "cli/probe.h"
#include "cli/report_warnings.h"
#include "render/page.h"

struct request {
    enum list_format format;
    const char *chip, *cupti;
    char *counters;
};

static const struct option_spec options[] = {
    OPTION("format", OPTION_CHOICE, struct request, format, .value = "text|json|csv",
           .help = "for people (default) or for programs"),
    OPTION("chip", OPTION_TEXT, struct request, chip, .value = "NAME",
           .help = "the counters of this chip, such as GH100; it needs no GPU"),
    OPTION("counters", OPTION_LIST, struct request, counters, .letter = 'e', .value = "LIST",
           .help = "only what `record -e LIST` would measure, and its number of passes"),
    OPTION("cupti", OPTION_TEXT, struct request, cupti, .value = "PATH", .has_variable = true,
           .help = "the CUPTI library to ask for counters"),
    {0},
};

static const struct usage usage = {
    .synopsis = "devices|counters [REGEX]|stalls [OPTIONS]",
    .description =
        "Lists the CUDA, Level Zero and OpenCL devices that this machine's drivers\n"
        "offer, the hardware counters of an NVIDIA GPU, or the reasons for a stall that\n"
        "PC sampling reports, each with its cure.\n",
    .options = options,
    .examples = "  kernpath list devices\n"
                "  kernpath list counters '^dram__' --chip GH100\n"
                "  kernpath list counters -e roofline\n"
                "  kernpath list stalls --format json\n",
};

struct device_row {
    const char *source, *name, *platform, *compute_capability, *uuid;
    uint64_t memory_bytes;
    uint32_t ordinal, units;
};

static const struct column device_columns[] = {
    COLUMN(device_row, source, COLUMN_TEXT, .title = "source"),
    COLUMN(device_row, ordinal, COLUMN_LABEL, .title = "device"),
    COLUMN(device_row, units, COLUMN_COUNT, .title = "units"),
    COLUMN(device_row, memory_bytes, COLUMN_BYTES, .title = "memory"),
    COLUMN(device_row, compute_capability, COLUMN_TEXT, .title = "compute", .use = SHOW_IF_SET),
    COLUMN(device_row, platform, COLUMN_TEXT, .title = "platform", .use = SHOW_IF_ROOM),
    COLUMN(device_row, name, COLUMN_TEXT, .title = "name"),
    COLUMN(device_row, uuid, COLUMN_TEXT),
};

static const struct schema device_schema = {
    SCHEMA_OF(device_row, device_columns),
    .noun = "device",
    .nouns = "devices",
};

static const char *if_known(const char *text)
{
    return *text ? text : NULL;
}

static void add_devices(struct table *table, struct warnings *warnings, enum source source,
                        const struct probed_devices *found)
{
    if (found->outcome.found && *found->outcome.problem)
        warnings_add(warnings, source_name(source), true, "%s: %s; see 'kernpath doctor'",
                     source_name(source), found->outcome.problem);
    for (uint32_t i = 0; i < found->count; i++) {
        const struct probed_device *device = &found->devices[i];
        table_add(table, &(struct device_row){
                             .source = source_name(source),
                             .ordinal = i,
                             .name = if_known(device->name),
                             .platform = if_known(device->platform),
                             .compute_capability = if_known(device->compute_capability),
                             .uuid = if_known(device->uuid),
                             .memory_bytes = device->memory_bytes,
                             .units = device->units,
                         });
    }
}

static void print_text(const struct report *report)
{
    struct text_options text = {.terminal = terminal_detect(stdout), .top = SIZE_MAX};
    struct page page = {
        .stream = stdout,
        .run = report->run,
        .options = &text,
        .terminal = &text.terminal,
    };
    if (report->table->rows.count)
        page_put_table(&page, report->table);
    else
        puts("no devices; 'kernpath doctor' says why");
}

static void list_devices(enum list_format format)
{
    struct probed_devices cuda, level_zero, opencl;
    probe_cuda_devices(&cuda);
    probe_level_zero_devices(&level_zero);
    probe_opencl_devices(&opencl);

    struct run nothing = {.base_time = NONE64};
    struct table *table = table_create(&device_schema);
    add_devices(table, &nothing.warnings, SOURCE_CUDA, &cuda);
    add_devices(table, &nothing.warnings, SOURCE_LEVEL_ZERO, &level_zero);
    add_devices(table, &nothing.warnings, SOURCE_OPENCL, &opencl);
    struct report report = {
        .view = "devices",
        .run = &nothing,
        .health.complete = !nothing.warnings.list.count,
        .table = table,
    };
    if (format == LIST_TEXT)
        print_text(&report);
    else
        (format == LIST_JSON ? render_json : render_csv)(stdout, &report);
    report_warnings_print(&nothing.warnings);
    warnings_deinit(&nothing.warnings);
    table_destroy(table);
}

static void print_stalls(void)
{
    struct terminal terminal = terminal_detect(stdout);
    struct page page = {.stream = stdout, .terminal = &terminal};
    for (const struct stall_reason *reason = stall_reasons; reason->name; reason++) {
        fputs(reason == stall_reasons ? "" : "\n", stdout);
        page_put_paragraph(&page, STYLE_BOLD, reason->name);
        page_put_paragraph(&page, STYLE_PLAIN, reason->meaning);
        page_put_paragraph(&page, STYLE_PLAIN, reason->cure);
    }
}

static void list_stalls(enum list_format format)
{
    if (format == LIST_TEXT) {
        print_stalls();
        return;
    }
    struct run nothing = {.base_time = NONE64};
    struct table *table = stall_reasons_tabulate();
    struct report report = {
        .view = "stalls", .run = &nothing, .health.complete = true, .table = table};
    (format == LIST_JSON ? render_json : render_csv)(stdout, &report);
    table_destroy(table);
}

static struct error *list(const struct request *request, const struct operands *operands)
{
    const char *subject = operands->count ? operands->words[0] : "";
    if (strcmp(subject, "counters") == 0 && operands->count <= 2) {
        struct counter_question question = {request->cupti, request->chip, request->counters,
                                            .may_replay = true};
        return list_counters(&question, operands->words[1], request->format);
    }
    bool is_devices = strcmp(subject, "devices") == 0;
    if (operands->count != 1 || (!is_devices && strcmp(subject, "stalls") != 0))
        return error_create("list takes one word: 'kernpath list devices', 'kernpath list "
                            "counters [REGEX]' or 'kernpath list stalls'");
    if (request->counters || (request->chip && is_devices))
        return error_create("--%s is for 'kernpath list counters'",
                            request->counters ? "counters" : "chip");
    (is_devices ? list_devices : list_stalls)(request->format);
    return NULL;
}

static struct error *run(int argc, char **argv, int *status)
{
    (void)status;
    struct request request = {0};
    struct operands operands;
    struct error *error = options_parse(&usage, argc, argv, &request, &operands);
    if (!error && !operands.helped)
        error = list(&request, &operands);
    free(request.counters);
    return error;
}

const struct command list_command = {
    .name = "list",
    .summary = "list devices, counters, or the reasons for a stall",
    .error_status = EXIT_BAD_INPUT,
    .run = run,
};
