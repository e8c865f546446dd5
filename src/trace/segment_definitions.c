#include "trace/segment_definitions.h"

#include <stdlib.h>

void segment_definitions_init(struct segment_definitions *defined, const struct definitions *all,
                              struct segment_writer *segment)
{
    *defined = (struct segment_definitions){.all = all, .segment = segment};
}

void segment_definitions_deinit(struct segment_definitions *defined)
{
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++) {
        free(defined->stored[kind].items);
        free(defined->wanted[kind].items);
    }
}

void segment_definitions_restart(struct segment_definitions *defined)
{
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++) {
        free(defined->stored[kind].items);
        defined->stored[kind] = (id_set){0};
    }
}

static void want(struct segment_definitions *defined, enum trace_definition_kind kind, uint64_t id)
{
    if (id_set_has(&defined->stored[kind], id) || id > definitions_count(defined->all, kind))
        return;
    if (id > FORMAT_MAX_ID && !defined->segment->error) {
        defined->segment->error =
            error_create("a trace holds at most %d distinct names or call paths: record less, or "
                         "keep counters out of the names of regions",
                         FORMAT_MAX_ID);
    }
    id_set_add(&defined->stored[kind], (uint32_t)id);
    ARRAY_PUSH(&defined->wanted[kind], (uint32_t)id);
}

void segment_definitions_want(struct segment_definitions *defined, const struct schema *schema,
                              struct rows rows)
{
    struct id_columns ids;
    schema_list_ids(schema, &ids);
    for (size_t row = 0; row < rows.count; row++) {
        for (const struct column *column = ids.items; column < ids.items + ids.count; column++) {
            uint64_t id = column_load(column, rows_at(rows, row));
            if (id && !id_set_has(&defined->stored[column->target], id))
                want(defined, column->target, id);
        }
    }
}

void segment_definitions_want_all(struct segment_definitions *defined,
                                  enum trace_definition_kind kind)
{
    for (uint32_t id = 1; id <= definitions_count(defined->all, kind); id++)
        want(defined, kind, id);
}

static int compare_definitions(const void *left, const void *right)
{
    const struct definition_row *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void write_wanted_of_kind(struct segment_definitions *defined,
                                 enum trace_definition_kind kind)
{
    size_t count = defined->wanted[kind].count;
    if (count == 0)
        return;
    AUTO_FREE struct definition_row *rows = xcalloc(count, sizeof(*rows));
    for (size_t i = 0; i < count; i++) {
        uint32_t id = rows[i].id = defined->wanted[kind].items[i];
        const void *value = definitions_get(defined->all, kind, id);
        if (kind == TRACE_STRING)
            rows[i].string = (struct bytes){value, definitions_string_length(defined->all, id)};
        else
            memcpy(&rows[i], value, schema_of(CHUNK_DEFINITIONS + kind)->size);
    }
    qsort(rows, count, sizeof(*rows), compare_definitions);
    segment_writer_add(defined->segment, CHUNK_DEFINITIONS + kind,
                       (struct rows){rows, count, sizeof(*rows)});
    defined->wanted[kind].count = 0;
}

void segment_definitions_write(struct segment_definitions *defined)
{
    /* No kind refers to a later one, so one pass finds all. A list can grow while it is walked. */
    for (size_t kind = TRACE_DEFINITION_KIND_COUNT; kind-- > 0;) {
        for (size_t i = 0; i < defined->wanted[kind].count; i++) {
            const void *value = definitions_get(defined->all, kind, defined->wanted[kind].items[i]);
            segment_definitions_want(defined, schema_of(CHUNK_DEFINITIONS + kind),
                                     (struct rows){.first = (void *)value, .count = 1});
        }
    }
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++)
        write_wanted_of_kind(defined, kind);
}
