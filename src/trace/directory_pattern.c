#include "trace/directory_pattern.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system.h"
#include "base/units.h"

enum {
    LONGEST_STEM = 64,
    LOCK_ATTEMPTS = 200,
    LOCK_PAUSE_MS = 5,
};

struct expansion {
    /* With `wants_default_name`, the parent's: empty, or with a slash at the end. */
    struct buffer path;
    bool wants_default_name;
    bool depends_on_process;
    /* The first variable that was not set. */
    char *missing;
};

static void expansion_deinit(struct expansion *expansion)
{
    buffer_deinit(&expansion->path);
    free(expansion->missing);
}

char *trace_pattern_quote(const char *path)
{
    struct buffer pattern = {0};
    for (; *path; path++)
        buffer_append(&pattern, *path == '%' ? "%%" : path, *path == '%' ? 2 : 1);
    return buffer_release(&pattern);
}

static void expand_variable(struct expansion *expansion, const char *name, size_t length)
{
    AUTO_FREE char *variable = xstrndup(name, length);
    const char *value = system_variable(variable);
    if (value)
        buffer_append_text(&expansion->path, value);
    else if (!expansion->missing)
        expansion->missing = xstrdup(variable);
}

static struct error *expand(const char *pattern, uint32_t pid, struct expansion *expansion)
{
    for (const char *c = pattern; *c; c++) {
        if (*c != '%' || *++c == '%') {
            buffer_append_byte(&expansion->path, (uint8_t)*c);
            continue;
        }
        if (*c == 'd' && !c[1] && (c == pattern + 1 || c[-2] == '/')) {
            expansion->wants_default_name = true;
            break;
        }
        expansion->depends_on_process = true;
        const char *close = strchr(c, '}');
        if (*c == 'h') {
            AUTO_FREE char *host = system_host_name();
            buffer_append_text(&expansion->path, host);
        } else if (*c == 'p') {
            buffer_printf(&expansion->path, "%" PRIu32, pid);
        } else if (*c == 'q' && c[1] == '{' && close && close > c + 2) {
            expand_variable(expansion, c + 2, (size_t)(close - c - 2));
            c = close;
        } else {
            return error_create("the output %s has an unknown pattern; use %%h, %%p, %%q{NAME}, or "
                                "%%%% for a percent sign",
                                pattern);
        }
    }
    return NULL;
}

static struct error *expand_fully(const char *pattern, uint32_t pid, struct expansion *expansion)
{
    TRY(expand(pattern, pid, expansion));
    if (expansion->missing)
        return error_create("the output %s needs the variable %s, which is not set", pattern,
                            expansion->missing);
    return NULL;
}

struct error *trace_pattern_expand(const char *pattern, uint32_t pid, char **path)
{
    CLEANUP(expansion_deinit) struct expansion expansion = {0};
    TRY(expand_fully(pattern, pid, &expansion));
    if (expansion.wants_default_name)
        return error_create("the output %s needs a name in place of %%d", pattern);
    *path = buffer_release(&expansion.path);
    return NULL;
}

struct error *trace_pattern_check(const char *pattern, const struct trace_claim *claim)
{
    CLEANUP(expansion_deinit) struct expansion expansion = {0};
    TRY(expand(pattern, 0, &expansion));
    if (expansion.depends_on_process)
        return NULL;
    if (expansion.wants_default_name)
        buffer_append_text(&expansion.path, "CMD-N.kpath");
    return trace_directory_try_claim(buffer_text(&expansion.path), claim);
}

static char *stem_of(const char *program)
{
    const char *name = basename(program);
    name += strspn(name, ".-");
    char *stem = xstrndup(*name ? name : "trace", LONGEST_STEM);
    for (char *c = stem; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr(".-+", *c))
            *c = '_';
    }
    return stem;
}

/* For "STEM-N.kpath": N, and the stem's length. Else 0. */
static uint64_t number_in(const char *name, size_t *stem_length)
{
    const char *dash = strrchr(name, '-'), *dot = strrchr(name, '.');
    if (!dash || !dot || dot < dash || strcmp(dot, ".kpath") != 0)
        return 0;
    AUTO_FREE char *digits = xstrndup(dash + 1, (size_t)(dot - dash - 1));
    uint64_t number;
    *stem_length = (size_t)(dash - name);
    return units_parse_count(digits, &number) && number < UINT32_MAX ? number : 0;
}

/* The run's trace among the default names, or NULL and the stem's highest number. */
static char *find_run(DIR *directory, const char *parent, const char *stem, const char *run_id,
                      uint64_t *highest)
{
    for (const struct dirent *entry; (entry = readdir(directory));) {
        size_t length;
        uint64_t number = number_in(entry->d_name, &length);
        if (!number)
            continue;
        AUTO_FREE char *path = xasprintf("%s%s", parent, entry->d_name);
        AUTO_FREE char *owner = trace_directory_owner(path);
        if (owner && strcmp(owner, run_id) == 0)
            return xstrdup(path);
        if (length == strlen(stem) && strncmp(entry->d_name, stem, length) == 0)
            *highest = MAX_OF(*highest, number);
    }
    return NULL;
}

/*
 * Processes that run one program meet at one name with no help. The lock brings together those
 * that run different programs, as far as the file system honours it, so it is not waited for long.
 */
static void lock_briefly(DIR *directory)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(dirfd(directory), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        sleep_for(LOCK_PAUSE_MS * NS_PER_MS);
    }
}

static struct error *claim_default_name(const char *parent, const char *program,
                                        struct trace_claim claim, char **path,
                                        enum claim_outcome *outcome)
{
    DIR *directory = opendir(*parent ? parent : ".");
    if (!directory)
        return error_from_errno("cannot make a trace in %s", *parent ? parent : "this directory");
    lock_briefly(directory);

    AUTO_FREE char *stem = stem_of(program);
    /* The highest is tried too: a process of this run may be between its mkdir and its marker. */
    uint64_t number = 1;
    *path = find_run(directory, parent, stem, claim.run_id, &number);
    claim.force = false;
    struct error *error = *path ? trace_directory_claim(*path, &claim, outcome) : NULL;
    while (!*path) {
        *path = xasprintf("%s%s-%" PRIu64 ".kpath", parent, stem, number++);
        error = trace_directory_claim(*path, &claim, outcome);
        if (*outcome == CLAIM_REFUSED) {
            error_destroy(error);
            free(*path);
            *path = NULL;
        }
    }
    closedir(directory);
    return error;
}

struct error *trace_pattern_claim(const char *pattern, const char *program, uint32_t pid,
                                  const struct trace_claim *claim, char **path,
                                  enum claim_outcome *outcome)
{
    CLEANUP(expansion_deinit) struct expansion expansion = {0};
    TRY(expand_fully(pattern, pid, &expansion));
    if (expansion.wants_default_name)
        return claim_default_name(buffer_text(&expansion.path), program, *claim, path, outcome);
    *path = buffer_release(&expansion.path);
    return trace_directory_claim(*path, claim, outcome);
}
