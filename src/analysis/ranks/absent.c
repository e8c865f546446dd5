/*
 * Collectives are numbered in each communicator, so the ranks with the lowest last number are those
 * that the others wait for, in the collective after it. A second pass fetches what that one is.
 */
#include "analysis/ranks/absent.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/pass.h"
#include "analysis/peer_groups.h"

struct row {
    const char *missing, *waiting, *operation, *communicator;
    uint64_t number, bytes;
    /* How many of its ranks the trace cannot speak for. */
    uint32_t unseen;
};

static const struct column columns[] = {
    COLUMN(row, missing, COLUMN_TEXT, .title = "never issued by", .is_whole = true),
    COLUMN(row, operation, COLUMN_TEXT, .title = "collective", .is_whole = true),
    COLUMN(row, number, COLUMN_LABEL, .title = "number"),
    COLUMN(row, bytes, COLUMN_BYTES, .title = "size"),
    COLUMN(row, unseen, COLUMN_COUNT, .title = "ranks not seen", .use = SHOW_IF_SET),
    COLUMN(row, communicator, COLUMN_TEXT, .title = "communicator", .use = SHOW_IF_VARIED),
    COLUMN(row, waiting, COLUMN_TEXT, .title = "issued by"),
};

static const struct schema schema = {
    SCHEMA_OF(row, columns),
    .noun = "collective that ranks are missing from",
    .nouns = "collectives that ranks are missing from",
    .text_rows = 4,
    .key = "collectives",
    .leads = true,
};

struct communicator {
    uint64_t id;
    uint32_t ranks;
    /* From a process's index to its last number. */
    struct map numbers;
    /* The awaited collective, as it was first issued. Its number is 0 if no trace has it. */
    struct trace_collective first;
};

struct census {
    struct run *run;
    struct intern ids;
    ARRAY(struct communicator) list;
    /* From a communicator to the first number that some rank lacks. Empty in the first pass. */
    struct map awaited;
};

/* One for each of a process's communicators: its last, or in the second pass the awaited. */
struct sightings {
    struct map places;
    ARRAY(struct trace_collective) list;
};

static void measure(struct open_process *process, void *result)
{
    const struct census *census = process->context;
    struct sightings *sightings = result;
    struct trace_query query = {.kinds = 1U << TRACE_COLLECTIVE, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        const struct collective *what = &event->collective.what;
        uint64_t awaited = map_get(&census->awaited, what->communicator);
        if (!what->number || what->number == NONE64 || collective_is_paired(what->operation) ||
            (census->awaited.count && what->number != awaited))
            continue;
        uint64_t place = map_get(&sightings->places, what->communicator);
        if (!place)
            map_put(&sightings->places, what->communicator, place = sightings->list.count + 1);
        ARRAY_EXTEND(&sightings->list, place);
        sightings->list.items[place - 1] = event->collective;
    }
    trace_scan_destroy(scan);
}

static void note_sighting(struct census *census, size_t process,
                          const struct trace_collective *seen)
{
    uint32_t id = intern_add(&census->ids, &seen->what.communicator, sizeof(uint64_t), NULL);
    ARRAY_EXTEND(&census->list, id);
    struct communicator *communicator = &census->list.items[id - 1];
    if (!census->awaited.count) {
        communicator->id = seen->what.communicator;
        communicator->ranks = seen->what.ranks;
        map_put(&communicator->numbers, process, seen->what.number);
    } else if (!communicator->first.what.number ||
               seen->span.start < communicator->first.span.start) {
        communicator->first = *seen;
    }
}

static void merge(struct open_process *process, void *result, void *context)
{
    struct census *census = context;
    struct sightings *sightings = result;
    for (size_t i = 0; i < sightings->list.count; i++)
        note_sighting(census, (size_t)(process->record - census->run->processes.items),
                      &sightings->list.items[i]);
    map_deinit(&sightings->places);
    free(sightings->list.items);
}

/* Whether the process would show any later collective that it had issued. */
static bool shows_its_end(const struct run_process *process)
{
    return !process->capture && !process->damaged_bytes &&
           process->status.state != PROCESS_ABANDONED && !process->losses[LOSS_RING_FULL] &&
           !process->losses[LOSS_NO_RING];
}

/*
 * NONE64 if the process is not known to belong. One with no collective of it belongs if the
 * communicator is as large as the job.
 */
static uint64_t last_number(const struct run *run, const struct communicator *communicator,
                            size_t index)
{
    const struct run_process *process = &run->processes.items[index];
    uint64_t number = map_get(&communicator->numbers, index);
    if (number)
        return number;
    if (process->identity.rank == NONE32 || process->rank_count != communicator->ranks ||
        process->is_trimmed || !process->all.events)
        return NONE64;
    /* Its rank may be that of a parent or a sibling which has the collectives. */
    for (size_t i = 0; i < run->processes.count; i++)
        if (run->processes.items[i].identity.rank == process->identity.rank &&
            map_get(&communicator->numbers, i))
            return NONE64;
    return 0;
}

static uint64_t find_awaited(const struct run *run, const struct communicator *communicator)
{
    uint64_t lowest = NONE64, highest = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        uint64_t number = last_number(run, communicator, i);
        if (number == NONE64)
            continue;
        highest = MAX_OF(highest, number);
        if (shows_its_end(&run->processes.items[i]))
            lowest = MIN_OF(lowest, number);
    }
    return lowest < highest ? lowest + 1 : 0;
}

/* A live trace that stops before the collective was issued says nothing of it. */
static bool is_missing(const struct run_process *process, const struct communicator *communicator)
{
    enum process_state state = process->status.state;
    bool is_live = state == PROCESS_RUNNING || state == PROCESS_SNAPSHOT;
    return shows_its_end(process) &&
           (!is_live || process->status.time > communicator->first.span.start);
}

static void add_row(const struct census *census, const struct communicator *communicator,
                    struct table *table)
{
    struct run *run = census->run;
    uint64_t awaited = map_get(&census->awaited, communicator->id);
    struct peer_group missing = {0}, waiting = {0};
    for (size_t i = 0; awaited && i < run->processes.count; i++) {
        uint64_t number = last_number(run, communicator, i);
        if (number != NONE64 && number >= awaited)
            ARRAY_PUSH(&waiting.members, i);
        else if (number != NONE64 && is_missing(&run->processes.items[i], communicator))
            ARRAY_PUSH(&missing.members, i);
    }
    if (missing.members.count) {
        const struct collective *what = &communicator->first.what;
        AUTO_FREE char *id = xasprintf("%" PRIu64, communicator->id);
        size_t seen =
            MIN_OF(missing.members.count + waiting.members.count, (size_t)communicator->ranks);
        struct row row = {
            .missing = peer_group_members(&missing, run),
            .waiting = peer_group_members(&waiting, run),
            .operation = what->number ? collective_operation_name(what->operation) : NULL,
            .communicator = run_keep_text(run, id),
            .number = awaited,
            .bytes = what->number ? what->bytes : NONE64,
            .unseen = communicator->ranks == NONE32 ? NONE32 : communicator->ranks - (uint32_t)seen,
        };
        table_add(table, &row);
    }
    free(missing.members.items);
    free(waiting.members.items);
}

void absent_add_part(struct run *run, struct table *table)
{
    static const struct pass pass = {sizeof(struct sightings), measure, merge};
    struct table *part = table_add_part(table, &schema);
    struct census census = {.run = run};
    if (run->processes.count > 1)
        pass_run(run, &pass, &census);
    for (size_t i = 0; i < census.list.count; i++) {
        uint64_t awaited = find_awaited(run, &census.list.items[i]);
        if (awaited)
            map_put(&census.awaited, census.list.items[i].id, awaited);
    }
    if (census.awaited.count)
        pass_run(run, &pass, &census);
    for (size_t i = 0; i < census.list.count; i++) {
        add_row(&census, &census.list.items[i], part);
        map_deinit(&census.list.items[i].numbers);
    }
    free(census.list.items);
    intern_deinit(&census.ids);
    map_deinit(&census.awaited);
}
