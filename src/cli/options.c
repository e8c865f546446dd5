#include "cli/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/distance.h"
#include "base/units.h"
#include "cli/usage_json.h"

enum {
    HELP_COLUMN = 28,
    HELP_WIDTH = 80,
};

const struct option_spec help_option = {.name = "help", .letter = 'h', .help = "show this help"};

struct parser {
    const char *command;
    ARRAY(struct option_spec) options;
    /* Parallel to `options`: what the command line gave, or NULL. */
    const char **texts;
    /* Parallel too: holds the text of a list. */
    struct buffer *lists;
    /* The words not yet read. */
    char **rest;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    size_t typed = strlen(suggestion->word), known = strlen(candidate);
    size_t distance = distance_between(suggestion->word, candidate);
    bool is_prefix = typed >= 2 && strncmp(suggestion->word, candidate, typed) == 0;
    if (!is_prefix && distance > (known + 1) / 3)
        return;
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}

char *option_variable(const struct option_spec *option)
{
    char *name = xasprintf("KERNPATH_%s", option->name);
    for (char *c = name; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
    return name;
}

static bool parse_choice(const char *choices, const char *text, int *position)
{
    for (int i = 0;; i++) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && strncmp(choices, text, length) == 0) {
            *position = i;
            return true;
        }
        if (!choices[length])
            return false;
        choices += length + 1;
    }
}

static char *format_choice(const char *choices, int position)
{
    while (position--)
        choices += strcspn(choices, "|") + 1;
    return xstrndup(choices, strcspn(choices, "|"));
}

char *option_format(const struct option_spec *option, const void *values)
{
    const void *member = (const char *)values + option->offset;
    switch (option->kind) {
    case OPTION_SWITCH:
        return xstrdup(*(const bool *)member ? "1" : "0");
    case OPTION_TEXT:
    case OPTION_LIST:
        return *(const char *const *)member ? xstrdup(*(const char *const *)member) : NULL;
    case OPTION_CHOICE:
        return format_choice(option->value, *(const int *)member);
    case OPTION_TIME:
        return xasprintf("%" PRIu64 "ns", *(const uint64_t *)member);
    default:
        return xasprintf("%" PRIu64, *(const uint64_t *)member);
    }
}

/* Returns NULL, or what the text should have been. */
static const char *store(const struct option_spec *option, const char *text, void *values)
{
    void *member = (char *)values + option->offset;
    switch (option->kind) {
    case OPTION_SWITCH:
        return units_parse_switch(text, member) ? NULL : "1 or 0";
    case OPTION_TEXT:
        *(const char **)member = text;
        return *text ? NULL : "a value";
    case OPTION_LIST:
        *(char **)member = xstrdup(text);
        return *text ? NULL : "a value";
    case OPTION_CHOICE:
        return parse_choice(option->value, text, member) ? NULL : option->value;
    case OPTION_TIME:
        return units_parse_time(text, member) ? NULL : "a time such as 250us, 20ms or 1.5s";
    case OPTION_SIZE:
        return units_parse_size(text, member) ? NULL : "a size such as 512K or 64M";
    default:
        return units_parse_count(text, member) ? NULL : "a whole number";
    }
}

static struct error *apply(const struct option_spec *option, const char *flag_text, void *values)
{
    AUTO_FREE char *origin = flag_text ? xasprintf("--%s", option->name) : option_variable(option);
    const char *text = flag_text;
    if (!text) {
        text = option->has_variable ? getenv(origin) : NULL;
        if (!text || !*text)
            return NULL;
    }
    const char *expected = store(option, text, values);
    return expected ? error_create("%s takes %s, not '%s'", origin, expected, text) : NULL;
}

static struct error *unknown_option(const struct parser *parser, const char *word)
{
    AUTO_FREE char *flag = xstrndup(word, strcspn(word, "="));
    struct suggestion suggestion = {.word = flag + strspn(flag, "-")};
    suggestion_consider(&suggestion, "help");
    for (size_t i = 0; i < parser->options.count; i++)
        suggestion_consider(&suggestion, parser->options.items[i].name);
    if (suggestion.nearest)
        return error_create("unknown option %s; did you mean --%s?", flag, suggestion.nearest);
    return error_create("unknown option %s; see 'kernpath %s --help'", flag, parser->command);
}

/* `attached` is the value that was in the flag's own word, or NULL. */
static struct error *read_value(struct parser *parser, size_t index, const char *attached)
{
    const struct option_spec *option = &parser->options.items[index];
    if (attached)
        parser->texts[index] = attached;
    else if (option->kind == OPTION_SWITCH)
        parser->texts[index] = "1";
    else if (option->implied)
        parser->texts[index] = option->implied;
    else if (*parser->rest && strncmp(*parser->rest, "--", 2) != 0)
        parser->texts[index] = *parser->rest++;
    else
        return error_create("--%s needs a value: %s", option->name, option->value);
    if (option->kind == OPTION_LIST) {
        struct buffer *list = &parser->lists[index];
        buffer_append_item(list, ",", parser->texts[index]);
        parser->texts[index] = buffer_text(list);
    }
    return NULL;
}

/* The index of the option that `name` or "name=value" means, or the count. */
static size_t find_name(const struct parser *parser, const char *name)
{
    size_t length = strcspn(name, "="), index = 0;
    for (; index < parser->options.count; index++) {
        const char *known = parser->options.items[index].name;
        if (strlen(known) == length && strncmp(known, name, length) == 0)
            break;
    }
    return index;
}

static struct error *read_long_option(struct parser *parser, const char *word)
{
    size_t index = find_name(parser, word + 2);
    if (index >= parser->options.count)
        return unknown_option(parser, word);
    const char *equals = strchr(word, '=');
    return read_value(parser, index, equals ? equals + 1 : NULL);
}

static struct error *read_letters(struct parser *parser, const char *word)
{
    /* "-output" is a mistake, not -o with the value "utput". */
    if (find_name(parser, word + 1) < parser->options.count)
        return unknown_option(parser, word);
    for (const char *letter = word + 1; *letter; letter++) {
        size_t index = 0;
        while (index < parser->options.count && parser->options.items[index].letter != *letter)
            index++;
        if (index >= parser->options.count)
            return unknown_option(parser, word);
        if (parser->options.items[index].kind != OPTION_SWITCH)
            return read_value(parser, index, letter[1] ? letter + 1 + (letter[1] == '=') : NULL);
        TRY(read_value(parser, index, NULL));
    }
    return NULL;
}

static void print_option(const struct option_spec *option)
{
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s", option->name);
    if (option->value)
        column += printf(option->implied ? "[=%s]" : " %s", option->value);
    for (const char *word = option->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        bool is_first = word == option->help;
        if (is_first ? column + 2 > HELP_COLUMN : column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        column += printf("%*s%.*s", MAX_OF(HELP_COLUMN - column, 1), "", length, word);
        word += length;
    }
    putchar('\n');
}

static void print_help(const struct parser *parser, const struct usage *usage)
{
    printf("Usage: kernpath %s %s\n\n%s\nOptions:\n", parser->command, usage->synopsis,
           usage->description);
    for (size_t i = 0; i < parser->options.count; i++)
        print_option(&parser->options.items[i]);
    print_option(&help_option);
    printf("\nExamples:\n%s", usage->examples);
}

static struct error *parse(struct parser *parser, const struct usage *usage, void *values,
                           struct operands *operands)
{
    bool options_ended = false;
    while (*parser->rest) {
        char *word = *parser->rest++;
        if (options_ended || word[0] != '-' || !word[1]) {
            operands->words[operands->count++] = word;
            options_ended |= usage->wraps_command;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help(parser, usage);
            operands->helped = true;
            return NULL;
        } else if (strcmp(word, "--help=json") == 0) {
            usage_print_json(usage);
            operands->helped = true;
            return NULL;
        } else {
            TRY(word[1] == '-' ? read_long_option(parser, word) : read_letters(parser, word));
        }
    }
    operands->words[operands->count] = NULL;
    for (size_t i = 0, given = 0; i < parser->options.count; i++) {
        TRY(apply(&parser->options.items[i], parser->texts[i], values));
        if (parser->texts[i] && given < OPTIONS_MOST)
            operands->flags[given++] = parser->options.items[i].name;
    }
    return NULL;
}

static void add_table(struct parser *parser, const struct option_spec *table)
{
    for (; table && table->name; table++)
        ARRAY_PUSH(&parser->options, *table);
}

struct error *options_parse(const struct usage *usage, int argc, char **argv, void *values,
                            struct operands *operands)
{
    argv[argc] = NULL;
    struct parser parser = {.command = argv[0], .rest = argv + 1};
    add_table(&parser, usage->options);
    add_table(&parser, usage->more_options);
    parser.texts = xcalloc(parser.options.count + 1, sizeof(*parser.texts));
    parser.lists = xcalloc(parser.options.count + 1, sizeof(*parser.lists));
    *operands = (struct operands){.words = argv + 1};

    struct error *error = parse(&parser, usage, values, operands);
    for (size_t i = 0; i < parser.options.count; i++)
        buffer_deinit(&parser.lists[i]);
    free(parser.lists);
    free(parser.texts);
    free(parser.options.items);
    return error;
}

bool operands_have_flag(const struct operands *operands, const char *name)
{
    for (const char *const *flag = operands->flags; *flag; flag++)
        if (strcmp(*flag, name) == 0)
            return true;
    return false;
}
