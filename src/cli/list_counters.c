#include "cli/list_counters.h"

#include <inttypes.h>
#include <string.h>

#include "base/metrics/presets.h"
#include "base/pattern.h"
#include "cli/report_warnings.h"
#include "render/report.h"

enum {
    /* Longer names push their unit along. */
    NAME_WIDTH = 56,
    UNIT_WIDTH = 16,
};

static const struct column counter_columns[] = {
    COLUMN(probed_counter, name, COLUMN_TEXT),
    COLUMN(probed_counter, unit, COLUMN_TEXT),
    COLUMN(probed_counter, description, COLUMN_TEXT),
};

static const struct schema counter_schema = {SCHEMA_OF(probed_counter, counter_columns)};

struct chip_row {
    const char *chip;
    uint32_t passes;
};

static const struct column chip_columns[] = {
    COLUMN(chip_row, chip, COLUMN_TEXT),
    COLUMN(chip_row, passes, COLUMN_COUNT),
};

static const struct schema chip_schema = {SCHEMA_OF(chip_row, chip_columns), .key = "chips"};

static void print_presets(void)
{
    puts("\nPresets for -e:");
    for (const struct metric_preset *preset = metric_presets; preset->name; preset++)
        printf("  %-14s%s\n", preset->name, preset->summary);
}

/* A line for each counter, however long, so that grep serves. */
static void print_text(const struct table *table, const struct counter_answer *answer,
                       bool is_whole)
{
    printf("%-*s  %-*s  description\n", NAME_WIDTH, "name", UNIT_WIDTH, "unit");
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct probed_counter *counter = table->rows.items[i];
        printf("%-*s  %-*s  %s\n", NAME_WIDTH, counter->name, UNIT_WIDTH,
               *counter->unit ? counter->unit : "-", counter->description);
    }
    if (is_whole)
        print_presets();
    printf("\nChip: %s\n", answer->chip);
    if (answer->passes)
        printf("Passes: %" PRIu32 "\n", answer->passes);
    printf("Total CUDA events: %zu\n", table->rows.count);
}

static void print_answer(const struct counter_answer *answer, const regex_t *pattern,
                         enum list_format format)
{
    struct table *table = table_create(&counter_schema);
    for (size_t i = 0; i < answer->count; i++)
        if (!pattern || regexec(pattern, answer->counters[i].name, 0, NULL, 0) == 0)
            table_add(table, &answer->counters[i]);
    if (!answer->passes)
        table_sort(table, schema_column(&counter_schema, "name"));
    table_add(table_add_part(table, &chip_schema),
              &(struct chip_row){answer->chip, answer->passes ? answer->passes : NONE32});

    struct run nothing = {.base_time = NONE64};
    if (*answer->warnings)
        warnings_add(&nothing.warnings, "counter-list", false, "%s", answer->warnings);
    struct report report = {
        .view = "counters", .run = &nothing, .health.complete = true, .table = table};
    if (format == LIST_TEXT)
        print_text(table, answer, !pattern && !answer->passes);
    else
        (format == LIST_JSON ? render_json : render_csv)(stdout, &report);
    report_warnings_print(&nothing.warnings);
    warnings_deinit(&nothing.warnings);
    table_destroy(table);
}

static struct error *list_matches(const struct counter_question *question, const regex_t *pattern,
                                  enum list_format format)
{
    CLEANUP(counter_answer_deinit) struct counter_answer answer;
    struct error *error = probe_counters(question, &answer);
    if (!error)
        print_answer(&answer, pattern, format);
    if (!error || question->chip || *answer.chip)
        return error;
    struct error *advised =
        error_create("%s; 'kernpath list counters --chip GH100' needs no GPU", error->message);
    error_destroy(error);
    return advised;
}

struct error *list_counters(const struct counter_question *question, const char *pattern,
                            enum list_format format)
{
    if (!pattern)
        return list_matches(question, NULL, format);
    regex_t compiled;
    TRY(pattern_compile("list counters", pattern, &compiled));
    struct error *error = list_matches(question, &compiled, format);
    regfree(&compiled);
    return error;
}
