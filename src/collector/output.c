#include "collector/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hooks.h"
#include "base/launcher.h"
#include "base/stop_note.h"
#include "base/system.h"
#include "base/units.h"
#include "trace/directory.h"
#include "trace/directory_pattern.h"

enum {
    LONGEST_COMMAND = 4096
};

/* Empty until the process has a folder. */
static char own_folder[PATH_MAX];

/* The words of a command line, with spaces between. */
static char *join_arguments(struct buffer *arguments)
{
    struct buffer command = {0};
    const char *word = buffer_text(arguments), *end = word + arguments->size;
    for (; word < end && command.size < LONGEST_COMMAND; word += strlen(word) + 1)
        buffer_printf(&command, "%s%.*s", command.size ? " " : "", LONGEST_COMMAND, word);
    return buffer_release(&command);
}

/* The agent cannot say that a source is missing when it is another tool that gets loaded. */
static void add_hook_notices(struct trace_writer *writer)
{
    const char *sources = system_variable("KERNPATH_SOURCES");
    for (const struct hook *hook = hooks; hook->variable; hook++) {
        bool is_wanted =
            !sources || strcmp(sources, "auto") == 0 || strstr(sources, source_name(hook->source));
        AUTO_FREE char *conflict = is_wanted ? hook_conflict(hook) : NULL;
        AUTO_FREE char *id = xasprintf("%s-hook-taken", source_name(hook->source));
        if (conflict)
            trace_writer_add_notice(writer,
                                    &(struct trace_notice){id, conflict, SEVERITY_INCOMPLETE});
    }
}

static void keep_switch(struct trace_writer *writer, const char *variable, const char *key)
{
    const char *value = system_variable(variable);
    bool is_on;
    if (value && units_parse_switch(value, &is_on))
        trace_writer_add_property(writer, &(struct trace_property){key, is_on ? "1" : "0"});
}

static void keep_rank_count(struct trace_writer *writer)
{
    uint32_t count = launcher_rank_count();
    AUTO_FREE char *text = xasprintf("%" PRIu32, count);
    if (count != NONE32)
        trace_writer_add_property(writer, &(struct trace_property){PROPERTY_RANKS, text});
}

static void apply_settings(struct trace_writer *writer)
{
    const char *api = system_variable("KERNPATH_API");
    trace_writer_add_property(writer, &(struct trace_property){"api", api ? api : "work"});
    const char *stacks = system_variable("KERNPATH_STACKS");
    if (stacks)
        trace_writer_add_property(writer, &(struct trace_property){"stacks", stacks});
    keep_switch(writer, "KERNPATH_TORCH", "torch");
    keep_switch(writer, "TIMEMORY_CUPTI_PCSAMPLING_PER_LINE", PROPERTY_TIMEMORY_PER_LINE);
    keep_switch(writer, "TIMEMORY_CUPTI_PCSAMPLING_REGION_TOTALS", PROPERTY_TIMEMORY_REGION_TOTALS);

    const char *ring_size = system_variable("KERNPATH_RING_SIZE");
    struct ring_limits ring = {.ns = system_time_variable("KERNPATH_RING_TIME")};
    if (ring_size && !units_parse_size(ring_size, &ring.bytes))
        ring.bytes = 0;
    trace_writer_set_ring(writer, ring);
}

struct error *output_open(uint32_t pid, uint32_t proc_tid, uint64_t start_time,
                          struct trace_writer **writer)
{
    const char *pattern = system_variable("KERNPATH_OUTPUT");
    if (!pattern)
        return error_create("KERNPATH_OUTPUT is not set");
    const char *given_run_id = system_variable("KERNPATH_RUN_ID");
    AUTO_FREE char *run_id = given_run_id ? xstrdup(given_run_id) : launcher_run_id_or_new();
    struct trace_claim claim = {
        .run_id = run_id,
        .force = system_switch_is_on("KERNPATH_FORCE"),
        .share = system_switch_is_on("KERNPATH_SHARE"),
    };
    trace_use_own_modes();

    AUTO_BUFFER struct buffer arguments = {0};
    system_process_arguments((pid_t)proc_tid, &arguments);
    AUTO_FREE char *trace = NULL;
    AUTO_FREE char *folder = NULL;
    enum claim_outcome outcome;
    TRY(trace_pattern_claim(pattern, buffer_text(&arguments), pid, &claim, &trace, &outcome));
    TRY(trace_directory_add_process(trace, pid, system_variable(TRACE_TAGS_VARIABLE), claim.share,
                                    &folder));

    snprintf(own_folder, sizeof(own_folder), "%s", folder);

    AUTO_FREE char *host = system_host_name();
    AUTO_FREE char *command = join_arguments(&arguments);
    struct trace_identity identity = {
        .run_id = run_id,
        .host = host,
        .command = command,
        .pid = pid,
        .rank = launcher_rank(),
        .start_time = start_time,
    };
    TRY(trace_writer_create(folder, trace_file_mode(claim.share), &identity, writer));
    apply_settings(*writer);
    keep_rank_count(*writer);
    add_hook_notices(*writer);
    return NULL;
}

void output_note_stop(int code)
{
    if (own_folder[0] && code)
        stop_note_leave(own_folder, code);
}
