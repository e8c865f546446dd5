#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/options.h"
#include "collector/collector.h"
#include "wire/ring.h"

static const struct command *const commands[] = {
    &record_command, &env_command,    &trace_command, &ctl_command,
    &top_command,    &report_command, &view_command,  &diff_command,
    &export_command, &import_command, &list_command,  &doctor_command,
};

static void print_overview(void)
{
    puts("Usage: kernpath COMMAND [OPTIONS]\n\n"
         "Tells which line of an unmodified program launched each GPU kernel, and what it\n"
         "cost.\n\n"
         "Commands:");
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        printf("  %-10s%s\n", commands[i]->name, commands[i]->summary);
    puts("\nExamples:\n"
         "  kernpath record -- python train.py\n"
         "  kernpath report tree\n\n"
         "'kernpath help COMMAND' describes a command; 'kernpath --version' gives the version.");
}

static struct error *find_command(const char *name, const struct command **command)
{
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0) {
            *command = commands[i];
            return NULL;
        }
        suggestion_consider(&suggestion, commands[i]->name);
    }
    suggestion_consider(&suggestion, "--help");
    suggestion_consider(&suggestion, "--version");
    const char *what = *name == '-' ? "option" : "command";
    if (suggestion.nearest)
        return error_create("unknown %s '%s'; did you mean %s?", what, name, suggestion.nearest);
    return error_create("unknown %s '%s'; see 'kernpath --help'", what, name);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* `command` stays NULL unless one is run. */
static struct error *dispatch(int count, char **words, const struct command **command, int *status)
{
    if (count < 1)
        return error_create("no command; try 'kernpath record -- CMD', or see 'kernpath --help'");
    if (strcmp(words[0], "--version") == 0) {
        puts("kernpath " KERNPATH_VERSION);
        return NULL;
    }
    if (!asks_for_help(words[0])) {
        TRY(find_command(words[0], command));
        return (*command)->run(count, words, status);
    }
    if (count == 1 || asks_for_help(words[1])) {
        print_overview();
        return NULL;
    }
    TRY(find_command(words[1], command));
    return (*command)->run(2, (char *[]){words[1], "--help", NULL}, status);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], WIRE_COLLECTOR_COMMAND) == 0)
        return collector_main();

    const struct command *command = NULL;
    int status = 0;
    struct error *error = dispatch(argc - 1, argv + 1, &command, &status);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_from_errno("cannot write the output");
    if (!error)
        return status;
    message_print("%s", error->message);
    error_destroy(error);
    return status ? status : command ? command->error_status : EXIT_BAD_INPUT;
}
