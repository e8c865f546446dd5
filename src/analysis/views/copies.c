/* A row for each direction of copy, and one for fills. The totals lack memory kinds, so it scans.
 */
#include "analysis/select.h"
#include "analysis/view.h"

struct row {
    const char *direction;
    double share;
    uint64_t count, untimed, bytes, total_ns, bytes_per_second, pageable_bytes;
};

static const struct column columns[] = {
    COLUMN(row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(row, total_ns, COLUMN_DURATION, .title = "total"),
    COLUMN(row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(row, untimed, COLUMN_COUNT, .title = "untimed", .use = SHOW_IF_SET),
    COLUMN(row, bytes, COLUMN_BYTES, .title = "size"),
    COLUMN(row, pageable_bytes, COLUMN_BYTES, .title = "pageable", .use = SHOW_IF_SET),
    COLUMN(row, bytes_per_second, COLUMN_BYTES_PER_SECOND, .title = "rate", .use = SHOW_IF_ROOM),
    COLUMN(row, direction, COLUMN_TEXT, .title = "direction"),
};

struct sums {
    uint64_t count, timed, total_ns;
    uint64_t sized, bytes;
    /* Of the copies that have both a size and a time. */
    uint64_t rate_bytes, rate_ns;
    /* Of those whose memory kinds are known. */
    uint64_t classified, pageable_bytes;
};

struct directions {
    struct sums sums[DIRECTION_COUNT];
};

static bool is_copy(uint32_t work_kind)
{
    return work_kind == WORK_COPY || work_kind == WORK_FILL;
}

static void add_sums(struct sums *into, const struct sums *from)
{
    into->count += from->count;
    into->timed += from->timed;
    into->sized += from->sized;
    into->classified += from->classified;
    into->total_ns = sum_of(into->total_ns, from->total_ns);
    into->bytes = sum_of(into->bytes, from->bytes);
    into->rate_bytes = sum_of(into->rate_bytes, from->rate_bytes);
    into->rate_ns = sum_of(into->rate_ns, from->rate_ns);
    into->pageable_bytes = sum_of(into->pageable_bytes, from->pageable_bytes);
}

static bool is_known_memory(uint32_t kind)
{
    return kind != MEMORY_UNKNOWN && kind < MEMORY_KIND_COUNT;
}

static struct sums sums_of(const struct trace_work *work)
{
    bool timed = work->span.state == EVENT_DONE && work->span.end >= work->span.start;
    bool sized = work->bytes != NONE64;
    bool pageable = work->from_memory == MEMORY_PAGEABLE || work->to_memory == MEMORY_PAGEABLE;
    bool known = is_known_memory(work->from_memory) && is_known_memory(work->to_memory);
    uint64_t duration = timed ? work->span.end - work->span.start : 0;
    uint64_t bytes = sized ? work->bytes : 0;
    return (struct sums){
        .count = 1,
        .timed = timed,
        .total_ns = duration,
        .sized = sized,
        .bytes = bytes,
        .rate_bytes = timed ? bytes : 0,
        .rate_ns = sized ? duration : 0,
        .classified = pageable || known,
        .pageable_bytes = pageable ? bytes : 0,
    };
}

static void measure(struct open_process *process, void *result)
{
    struct directions *directions = result;
    struct trace_scan *scan = select_scan_create(process);
    for (const struct trace_work *work; (work = select_next_work(process, scan));) {
        if (!is_copy(work->kind))
            continue;
        uint32_t direction = work->kind == WORK_FILL ? DIRECTION_SET : work->direction;
        struct sums sums = sums_of(work);
        add_sums(&directions->sums[direction < DIRECTION_COUNT ? direction : DIRECTION_NONE],
                 &sums);
    }
    trace_scan_destroy(scan);
}

static void merge(struct open_process *process, void *result, void *context)
{
    (void)process;
    struct directions *from = result, *into = context;
    for (size_t i = 0; i < DIRECTION_COUNT; i++)
        add_sums(&into->sums[i], &from->sums[i]);
}

static uint64_t rate_of(const struct sums *sums)
{
    if (!sums->rate_ns)
        return NONE64;
    double rate = (double)sums->rate_bytes * 1e9 / (double)sums->rate_ns;
    return rate < (double)INT64_MAX ? (uint64_t)rate : NONE64;
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    static const struct pass pass = {sizeof(struct directions), measure, merge};
    (void)options;
    struct directions directions = {0};
    pass_run(run, &pass, &directions);

    for (uint32_t direction = 0; direction < DIRECTION_COUNT; direction++) {
        const struct sums *sums = &directions.sums[direction];
        struct row row = {
            .direction = direction_name(direction),
            .count = sums->count,
            .untimed = sums->count - sums->timed,
            .bytes = sums->sized ? sums->bytes : NONE64,
            .total_ns = sums->timed ? sums->total_ns : NONE64,
            .bytes_per_second = rate_of(sums),
            .pageable_bytes = sums->classified ? sums->pageable_bytes : NONE64,
        };
        if (row.count)
            table_add(table, &row);
    }
    table_set_shares(table, "total_ns");
}

const struct view copies_view = {
    .name = "copies",
    .summary = "copies and fills by direction, with their rate",
    .schema = {SCHEMA_OF(row, columns), .noun = "direction", .nouns = "copies", .sort = "total_ns",
               .text_rows = DIRECTION_COUNT},
    .detail = DETAIL_PATHS,
    .fill = fill,
};
