#include "analysis/line_notes.h"

#include <stdlib.h>

/* Of the GPU time, for a note on work that has no Python line. */
#define UNPLACED_DIVISOR 10

/* A script that only calls generate() or fit() has one line, which tells nothing. */
static const char *package_note(struct run *run, struct folder *folder, const struct ledger *paths)
{
    CLEANUP(map_deinit) struct map by_line = {0};
    uint64_t total_ns = 0, most_ns = 0;
    AUTO_FREE char *package = NULL;
    for (size_t i = 0; i < paths->samples.count; i++) {
        struct ledger_line path = ledger_line(paths, i);
        uint64_t ns = path.total_ns == NONE64 ? 0 : path.total_ns;
        total_ns = sum_of(total_ns, ns);
        AUTO_STACK struct stack stack = {0};
        stack_read(&stack, run->definitions, path.totals->key.path);
        AUTO_FREE char *hidden = fold_hidden_package(folder, &stack);
        if (!hidden)
            continue;
        uint32_t line = fold_line_path(folder, run->definitions, path.totals->key.path);
        ns = sum_of(ns, map_get(&by_line, line));
        map_put(&by_line, line, ns);
        if (ns > most_ns) {
            most_ns = ns;
            free(package);
            package = xstrdup(hidden);
        }
    }
    if (most_ns <= total_ns / 2)
        return NULL;
    AUTO_FREE char *note = xasprintf("Most GPU time is under one line that calls a package. To see "
                                     "the lines inside it, set " OWN_PACKAGES_VARIABLE "=%s.",
                                     package);
    return run_keep_text(run, note);
}

/* Such a thread takes its jobs from a queue, and no record says who put them there. */
static const char *thread_note(struct run *run, struct folder *folder, const struct ledger *paths)
{
    bool has_python = false;
    uint64_t total_ns = 0, unplaced_ns = 0;
    for (size_t i = 0; i < paths->samples.count; i++) {
        struct ledger_line line = ledger_line(paths, i);
        uint32_t path = line.totals->key.path;
        uint64_t ns = line.total_ns == NONE64 ? 0 : line.total_ns;
        total_ns = sum_of(total_ns, ns);
        if (path_has_python(run->definitions, path))
            has_python = true;
        else if (fold_lacks_source(folder, run->definitions, path))
            unplaced_ns = sum_of(unplaced_ns, ns);
    }
    if (!has_python || unplaced_ns <= total_ns / UNPLACED_DIVISOR)
        return NULL;
    return "Work from a thread that runs no Python, such as JAX's copies, is listed under a native "
           "function. The trace cannot tell which line asked for it.";
}

const char *line_notes_choose(struct run *run, struct folder *folder, const struct ledger *paths)
{
    const char *note = package_note(run, folder, paths);
    return note ? note : thread_note(run, folder, paths);
}
