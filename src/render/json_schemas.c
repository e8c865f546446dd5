/* What the page needs to draw any table as text would. */
#include "render/report.h"

static const char *const type_names[] = {
    [COLUMN_COUNT] = "count",       [COLUMN_DURATION] = "duration",
    [COLUMN_BYTES] = "bytes",       [COLUMN_BYTES_PER_SECOND] = "rate",
    [COLUMN_LABEL] = "label",       [COLUMN_INSTANT] = "instant",
    [COLUMN_BOOL] = "bool",         [COLUMN_SHARE] = "share",
    [COLUMN_REAL] = "real",         [COLUMN_TEXT] = "text",
    [COLUMN_KERNEL] = "kernel",     [COLUMN_JSON] = "json",
    [COLUMN_STACK] = "stack",       [COLUMN_REGIONS] = "regions",
    [COLUMN_STALLS] = "stalls",     [COLUMN_DIMENSIONS] = "dimensions",
    [COLUMN_COUNTERS] = "counters",
};

static const char *const use_names[] = {
    [SHOW_ALWAYS] = "always",    [SHOW_IF_ROOM] = "room", [SHOW_IF_SET] = "set",
    [SHOW_IF_VARIED] = "varied", [SHOW_IF_FULL] = "full", [SHOW_BELOW] = "below",
};

static void append_schema(struct buffer *out, const char *key, const struct schema *schema)
{
    buffer_printf(out, "\"%s\": {\"nouns\": ", key);
    json_append_text(out, schema->nouns);
    buffer_append_text(out, ", \"estimates\": ");
    json_append_text(out, schema->estimates);
    buffer_printf(out, ", \"leads\": %s, \"columns\": [", json_truth(schema->leads));
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        buffer_printf(out, "%s{\"key\": \"%s\", \"type\": \"%s\", \"use\": \"%s\", \"bar\": %s",
                      i ? ", " : "", column->key, type_names[column->type], use_names[column->use],
                      json_truth(column->type == COLUMN_SHARE && !column->has_no_bar));
        buffer_append_text(out, ", \"title\": ");
        json_append_text(out, column->title);
        buffer_append_byte(out, '}');
    }
    buffer_append_text(out, "]}");
}

void json_append_schemas(struct buffer *out, const struct table *table)
{
    buffer_append_text(out, ",\n\"schemas\": {");
    append_schema(out, "rows", table->schema);
    for (size_t i = 0; i < table->parts.count; i++) {
        const struct schema *schema = table->parts.items[i]->schema;
        buffer_append_text(out, ", ");
        append_schema(out, schema->key, schema);
    }
    buffer_append_byte(out, '}');
}
