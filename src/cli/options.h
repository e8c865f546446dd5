/*
 * Command lines. A command describes itself once, in a struct usage; parsing, the KERNPATH_*
 * variables, error messages, --help, its manual page and its completions all come from that.
 *
 *     static const struct option_spec options[] = {
 *         OPTION("top", OPTION_COUNT, struct request, top, .value = "N", .help = "at most N rows"),
 *         {0},
 *     };
 *
 * A value follows its option as `--top 5`, `--top=5`, `-n 5` or `-n5`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Each kind names the type of the member that it fills. */
enum option_kind {
    /* bool */
    OPTION_SWITCH,
    /* const char *, never empty */
    OPTION_TEXT,
    /* char *, which the command frees: the values of a repeated flag, with commas between */
    OPTION_LIST,
    /* int or an enum: the word's position in `value`, which reads "text|json|csv" */
    OPTION_CHOICE,
    /* uint64_t */
    OPTION_COUNT,
    /* uint64_t, in nanoseconds */
    OPTION_TIME,
    /* uint64_t, in bytes */
    OPTION_SIZE,
};

struct option_spec {
    /* Without the dashes. NULL ends a table. */
    const char *name;
    /* Of the member in the command's own structure. */
    size_t offset;
    /* What --help calls the value; NULL for a switch. */
    const char *value;
    const char *help;
    /* If set, the value is optional and follows only an equals sign; without one it is this. */
    const char *implied;
    enum option_kind kind;
    /* The one-letter form, or 0. */
    char letter;
    /* Without the flag, KERNPATH_ and the name in upper case gives the value. */
    bool has_variable;
};

#define OPTION(long_name, option_kind, type, member, ...)                                          \
    {                                                                                              \
        .name = (long_name), .kind = (option_kind), .offset = offsetof(type, member), __VA_ARGS__  \
    }

/* Every command has it, after its own. */
extern const struct option_spec help_option;

struct usage {
    /* What follows "kernpath NAME", such as "[OPTIONS] [VIEW] [TRACE...]". */
    const char *synopsis;
    /* Whole lines, printed as they are. */
    const char *description, *examples;
    /* Two tables, so that commands can share one. Either may be NULL. */
    const struct option_spec *options, *more_options;
    /* The first operand ends the options, because it and the rest are another program's. */
    bool wraps_command;
};

enum {
    /* Of one command. */
    OPTIONS_MOST = 64,
};

struct operands {
    /* Within argv, and ended by NULL. */
    char **words;
    int count;
    /* The names of the options that were on the command line, up to a NULL. */
    const char *flags[OPTIONS_MOST + 1];
    /* --help was asked for and has been printed: the command has no more to do. */
    bool helped;
};

/*
 * argv[0] is the command's name. Members of `values` whose option is not given keep what they
 * hold. Reorders argv.
 */
struct error *options_parse(const struct usage *usage, int argc, char **argv, void *values,
                            struct operands *operands);

/* As opposed to its variable, or its default. */
bool operands_have_flag(const struct operands *operands, const char *name);

/* "KERNPATH_RUN_ID" for --run-id. The caller frees it. */
char *option_variable(const struct option_spec *option);

/* The option's value in `values`, as it would be parsed; NULL for no text. The caller frees it. */
char *option_format(const struct option_spec *option, const void *values);

/* Finds the known word that a mistyped one is nearest to. It starts as {.word = TYPED}. */
struct suggestion {
    const char *word;
    /* NULL while nothing is near enough. */
    const char *nearest;
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
