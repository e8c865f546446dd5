/* Runs `report` and `export` as main() does, so that each new view and format is fuzzed too. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/view.h"
#include "base/system.h"
#include "cli/command.h"
#include "export/export.h"

enum {
    MAX_WORDS = 16,
};

struct words {
    char *items[MAX_WORDS];
    int count;
};

static void add(struct words *words, const char *word)
{
    if (word)
        words->items[words->count++] = (char *)word;
}

/* Uses up as much of `choice` as it takes. */
#define PICK(choice, ...)                                                                          \
    pick(choice, (const char *[]){__VA_ARGS__}, ARRAY_LENGTH(((const char *[]){__VA_ARGS__})))

static const char *pick(uint32_t *choice, const char *const *options, uint32_t count)
{
    const char *option = options[*choice % count];
    *choice /= count;
    return option;
}

static uint32_t view_count(void)
{
    uint32_t count = 0;
    while (views[count])
        count++;
    return count;
}

uint32_t fuzz_command_count(void)
{
    uint32_t count = 0;
    while (export_formats[count])
        count++;
    return view_count() + count;
}

/* Returns whether it succeeded. It may refuse an option or a trace. */
static bool run(const struct command *command, struct words *words, struct buffer *output)
{
    FILE *real = stdout;
    char *text;
    stdout = open_memstream(&text, &output->size);
    int status = 0;
    struct error *error = command->run(words->count, words->items, &status);
    fclose(stdout);
    stdout = real;
    output->data = (uint8_t *)text;
    error_destroy(error);
    return !error;
}

static void report(const struct view *view, struct words *words, uint32_t choice)
{
    const char *format = PICK(&choice, "--format=text", "--format=json", "--format=csv");
    add(words, format);
    add(words, PICK(&choice, NULL, "--full"));
    if (view->schema.form == FORM_TREE)
        add(words, PICK(&choice, NULL, "--bottom-up", "--regions"));
    AUTO_BUFFER struct buffer output = {0};
    if (run(&report_command, words, &output) && strstr(format, "json"))
        fuzz_require_json(output.data, output.size);
    fuzz_require_printable(output.data, output.size);
}

void fuzz_show_trace(const char *trace, uint32_t choice)
{
    uint32_t count = MAX_OF(fuzz_command_count(), 1), index = choice % count;
    choice /= count;
    bool is_view = index < view_count();
    struct words words = {0};
    add(&words, is_view ? "report" : "export");
    add(&words, is_view ? views[index]->name : "--format");
    add(&words, is_view ? NULL : export_formats[index - view_count()]->name);
    add(&words, trace);
    add(&words, PICK(&choice, NULL, NULL, NULL, "--from=1us", "--to=10s", "--kernel=a",
                     "--region=step", "--device=0"));
    if (is_view) {
        report(views[index], &words, choice);
        return;
    }
    add(&words, "-o");
    /* Some formats are files and some folders, and neither replaces the other. */
    add(&words, export_formats[index - view_count()]->name);
    AUTO_BUFFER struct buffer output = {0};
    run(&export_command, &words, &output);
}
