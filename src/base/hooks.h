/* The variables through which each vendor's library loads the agent into a program. */
#pragma once

#include <stdbool.h>

#include "base/vocabulary.h"

#define AGENT_FILE_NAME "libkernpath-agent.so"
/* It lies beside the agent, and loads that when a program initializes Level Zero. */
#define AUDITOR_FILE_NAME "libkernpath-auditor.so"

struct hook {
    /* NULL ends the table. */
    const char *variable;
    /* SOURCE_COUNT for the one that is set whatever --sources says. */
    enum source source;
    /* It holds several libraries, with colons between. Otherwise one tool has it to itself. */
    bool is_list;
    /* Ours: the agent, or a library beside it. */
    const char *file_name;
};

extern const struct hook hooks[];

/* Whether the hook loads an agent now, of this installation or another. */
bool hook_is_set(const struct hook *hook);

/* NULL, or the cause and the fix when another tool has the hook. The caller frees it. */
char *hook_conflict(const struct hook *hook);

/*
 * The hook's value with `agent` in place of any other agent, or with none for NULL. What belongs
 * to other tools stays. The caller frees it.
 */
char *hook_value_with(const struct hook *hook, const char *agent);

/*
 * An auditor is not free: see hooks_each_auditor_variable(). So Level Zero's hook is set only when
 * that source is named, or this is true. It loads nothing.
 */
bool hooks_find_level_zero_driver(void);

/* The variables that Level Zero's hook needs beside its own. */
void hooks_each_auditor_variable(void (*set)(const char *name, const char *value, void *context),
                                 void *context);
