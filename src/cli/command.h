/* A subcommand. Each has its own file, and a line in main.c's table. */
#pragma once

#include "base/error.h"

enum exit_status {
    EXIT_REGRESSION = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_NOT_COMPARABLE = 3,
    /* For commands that end as their program did. */
    EXIT_KERNPATH_FAILED = 125,
};

struct command {
    const char *name;
    /* One line for `kernpath --help`. */
    const char *summary;
    /* The exit status when run() returns an error and has set none. */
    int error_status;
    /* argv[0] is the command's name. *status starts as 0. It handles its own --help. */
    struct error *(*run)(int argc, char **argv, int *status);
};

extern const struct command ctl_command, diff_command, doctor_command, env_command, export_command,
    import_command, list_command, record_command, report_command, top_command, trace_command,
    view_command;
