#include "analysis/roster.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/stops.h"
#include "base/hash.h"
#include "trace/directory.h"
#include "trace/reader.h"

/* What has been found while the traces are listed. */
struct listing {
    struct intern run_ids, names;
    /* Why the first folder that could not be opened could not. */
    struct error *failure;
};

/* A trace that `leads` says which runs give the times. */
static void list_folder(struct run *run, struct listing *listing, const char *trace,
                        const char *folder, bool leads)
{
    struct trace_reader *reader;
    struct error *error = trace_reader_open(folder, &reader);
    if (error) {
        warnings_add(&run->warnings, "unreadable", true, "%s", error->message);
        if (listing->failure)
            error_destroy(error);
        else
            listing->failure = error;
        return;
    }

    const struct trace_process *found = trace_reader_process(reader);
    const char *run_id = found->identity.run_id;
    if (leads)
        intern_add(&listing->run_ids, run_id, strlen(run_id), NULL);
    bool is_new;
    intern_add(&listing->names, found->name, strlen(found->name), &is_new);
    if (is_new && intern_find(&listing->run_ids, run_id, strlen(run_id))) {
        ARRAY_PUSH(&run->processes, run_describe_process(run, trace, folder, found));
        run->base_time = MIN_OF(run->base_time, found->identity.start_time);
    } else if (is_new && filter_keeps_rank(&run->filter, found->identity.rank)) {
        ARRAY_PUSH(&run->guests, run_describe_process(run, trace, folder, found));
    }
    trace_reader_close(reader);
}

static struct error *list_trace(struct run *run, struct listing *listing, const char *trace)
{
    AUTO_PROCESS_LIST struct process_list processes = {0};
    TRY(process_list_init(&processes, trace));
    bool leads = !run->processes.count;
    for (size_t i = 0; i < processes.count; i++)
        if (trace_folder_has_tag(processes.folders[i], run->filter.tag))
            list_folder(run, listing, trace, processes.folders[i], leads);
    stops_warn_of_unrecorded(run, trace);
    return NULL;
}

static int compare_processes(const void *left, const void *right)
{
    const struct run_process *a = left, *b = right;
    if (a->identity.rank != b->identity.rank)
        return a->identity.rank < b->identity.rank ? -1 : 1;
    if (a->identity.host != b->identity.host)
        return strcmp(a->identity.host, b->identity.host);
    if (a->identity.start_time != b->identity.start_time)
        return a->identity.start_time < b->identity.start_time ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void number_processes(struct run *run)
{
    if (run->processes.count)
        qsort(run->processes.items, run->processes.count, sizeof(struct run_process),
              compare_processes);
    for (size_t i = 0; i < run->processes.count; i++) {
        struct run_process *process = &run->processes.items[i];
        process->number = (uint32_t)i;
        run->roster = hash_mix(run->roster, hash_bytes(process->name, strlen(process->name)));
    }
}

struct error *roster_read(struct run *run, const char *const *traces, size_t count)
{
    struct listing listing = {0};
    struct error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = list_trace(run, &listing, traces[i]);
    number_processes(run);

    if (!error && !run->processes.count)
        error = listing.failure;
    else if (listing.failure)
        error_destroy(listing.failure);
    intern_deinit(&listing.run_ids);
    intern_deinit(&listing.names);
    return error;
}
