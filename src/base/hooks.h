/* The variables through which each vendor's library loads the agent into a program. */
#pragma once

#include <stdbool.h>

#include "base/vocabulary.h"

#define AGENT_FILE_NAME "libkernpath-agent.so"

struct hook {
    /* NULL ends the table. */
    const char *variable;
    /* SOURCE_COUNT for the one that is set whatever --sources says. */
    enum source source;
    /* It holds several libraries, with colons between. Otherwise one tool has it to itself. */
    bool is_list;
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
