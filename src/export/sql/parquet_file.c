/*
 * A file is "PAR1", row groups, a footer, the footer's size and "PAR1". A row group has a chunk for
 * each column: here a dictionary page, if any, and one data page, both compressed with zstd. Every
 * column is flat and optional. The ids of fields below are those of parquet.thrift, and the comment
 * on each function names its structure.
 */
#include "export/sql/parquet_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "export/sql/parquet_column.h"
#include "export/sql/thrift.h"

#define MAGIC "PAR1"

enum {
    /* As DuckDB's own files have it. The rows of a group are in memory, at 8 bytes a value. */
    GROUP_ROWS = 122880,
    GROUP_TEXT_BYTES = 16 << 20,
    /* Where names hardly repeat, they take the memory, and a large group gains nothing. */
    GROUP_WORDS = 8192,
    COMPRESSION_LEVEL = 1,
};

enum {
    TYPE_BOOLEAN = 0,
    TYPE_INT64 = 2,
    TYPE_DOUBLE = 5,
    TYPE_BYTE_ARRAY = 6,
    REPETITION_OPTIONAL = 1,
    CONVERTED_UTF8 = 0,
    CODEC_ZSTD = 6,
    DATA_PAGE = 0,
    DICTIONARY_PAGE = 2,
};

struct parquet_file {
    FILE *stream;
    const struct relation *relation;
    const struct sql_texts *texts;
    struct parquet_column *columns;
    size_t group_rows, group_text_bytes, group_words;
    struct parquet_pages pages;
    ZSTD_CCtx *compressor;
    struct buffer header, compressed;
    /* The bytes written so far, and what they would be with no compression. */
    int64_t offset, raw_offset;
    /* The footer's entries for the row groups that were written. */
    struct buffer groups;
    size_t group_count;
    int64_t row_count;
};

static int32_t physical_type(const struct field *field)
{
    static const int32_t types[] = {
        [FIELD_INTEGER] = TYPE_INT64,       [FIELD_REAL] = TYPE_DOUBLE,
        [FIELD_BOOLEAN] = TYPE_BOOLEAN,     [FIELD_SHARED_TEXT] = TYPE_BYTE_ARRAY,
        [FIELD_OWN_TEXT] = TYPE_BYTE_ARRAY,
    };
    return types[field->type];
}

static struct error *failure(const struct parquet_file *file)
{
    return error_from_errno("table %s", file->relation->name);
}

static struct error *put(struct parquet_file *file, const void *data, size_t size)
{
    file->offset += (int64_t)size;
    return fwrite(data, 1, size, file->stream) == size ? NULL : failure(file);
}

struct error *parquet_file_create(const char *path, const struct relation *relation,
                                  const struct sql_texts *texts, struct parquet_file **result)
{
    struct parquet_file *file = *result = xcalloc(1, sizeof(*file));
    file->relation = relation;
    file->texts = texts;
    file->columns = xcalloc(relation->field_count, sizeof(*file->columns));
    for (size_t i = 0; i < relation->field_count; i++)
        file->columns[i].field = &relation->fields[i];
    file->compressor = ZSTD_createCCtx();
    if (!file->compressor)
        out_of_memory();
    file->stream = fopen(path, "wxe");
    return file->stream ? put(file, MAGIC, strlen(MAGIC)) : failure(file);
}

void parquet_file_destroy(struct parquet_file *file)
{
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    for (size_t i = 0; i < file->relation->field_count; i++)
        parquet_column_deinit(&file->columns[i]);
    free(file->columns);
    parquet_pages_deinit(&file->pages);
    ZSTD_freeCCtx(file->compressor);
    buffer_deinit(&file->header);
    buffer_deinit(&file->compressed);
    buffer_deinit(&file->groups);
    free(file);
}

/* PageHeader, with a DataPageHeader or a DictionaryPageHeader. */
static void describe_page(struct parquet_file *file, int32_t type, size_t size)
{
    struct thrift thrift = {.out = &file->header};
    file->header.size = 0;
    thrift_i32(&thrift, 1, type);
    thrift_i32(&thrift, 2, (int32_t)size);
    thrift_i32(&thrift, 3, (int32_t)file->compressed.size);
    if (type == DATA_PAGE) {
        thrift_begin(&thrift, 5);
        thrift_i32(&thrift, 1, (int32_t)file->group_rows);
        thrift_i32(&thrift, 2, file->pages.encoding);
        thrift_i32(&thrift, 3, PARQUET_RLE);
        thrift_i32(&thrift, 4, PARQUET_RLE);
    } else {
        thrift_begin(&thrift, 7);
        thrift_i32(&thrift, 1, (int32_t)file->pages.dictionary_count);
        thrift_i32(&thrift, 2, PARQUET_PLAIN);
    }
    thrift_end(&thrift);
    thrift_end(&thrift);
}

static struct error *put_page(struct parquet_file *file, int32_t type, const struct buffer *page)
{
    size_t room = ZSTD_compressBound(page->size);
    file->compressed.size = 0;
    size_t size = ZSTD_compressCCtx(file->compressor, buffer_reserve(&file->compressed, room), room,
                                    page->data, page->size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return error_create("zstd: %s", ZSTD_getErrorName(size));
    file->compressed.size = size;
    describe_page(file, type, page->size);
    file->raw_offset += (int64_t)(file->header.size + page->size);
    TRY(put(file, file->header.data, file->header.size));
    return put(file, file->compressed.data, size);
}

/* Statistics. */
static void describe_values(struct thrift *thrift, int id, const struct parquet_pages *pages)
{
    thrift_begin(thrift, id);
    thrift_i64(thrift, 3, (int64_t)pages->null_count);
    if (pages->least.size) {
        thrift_binary(thrift, 5, pages->greatest.data, pages->greatest.size);
        thrift_binary(thrift, 6, pages->least.data, pages->least.size);
    }
    thrift_end(thrift);
}

/* ColumnChunk, with its ColumnMetaData. */
static struct error *put_chunk(struct parquet_file *file, struct parquet_column *column,
                               struct thrift *thrift)
{
    const struct parquet_pages *pages = &file->pages;
    parquet_column_encode(column, &file->pages);
    int64_t start = file->offset, raw_start = file->raw_offset;
    if (pages->dictionary_count)
        TRY(put_page(file, DICTIONARY_PAGE, &pages->dictionary));
    int64_t data_start = file->offset;
    TRY(put_page(file, DATA_PAGE, &pages->data));

    thrift_begin(thrift, THRIFT_ELEMENT);
    thrift_i64(thrift, 2, 0);
    thrift_begin(thrift, 3);
    thrift_i32(thrift, 1, physical_type(column->field));
    thrift_list(thrift, 2, THRIFT_I32, pages->dictionary_count ? 3 : 2);
    if (pages->dictionary_count)
        thrift_i32(thrift, THRIFT_ELEMENT, PARQUET_PLAIN);
    thrift_i32(thrift, THRIFT_ELEMENT, PARQUET_RLE);
    thrift_i32(thrift, THRIFT_ELEMENT, pages->encoding);
    thrift_list(thrift, 3, THRIFT_BINARY, 1);
    thrift_string(thrift, THRIFT_ELEMENT, column->field->name);
    thrift_i32(thrift, 4, CODEC_ZSTD);
    thrift_i64(thrift, 5, (int64_t)file->group_rows);
    thrift_i64(thrift, 6, file->raw_offset - raw_start);
    thrift_i64(thrift, 7, file->offset - start);
    thrift_i64(thrift, 9, data_start);
    if (pages->dictionary_count)
        thrift_i64(thrift, 11, start);
    describe_values(thrift, 12, pages);
    thrift_end(thrift);
    thrift_end(thrift);
    return NULL;
}

/* RowGroup. */
static struct error *put_group(struct parquet_file *file)
{
    struct thrift thrift = {.out = &file->groups};
    int64_t raw_start = file->raw_offset;
    thrift_list(&thrift, 1, THRIFT_STRUCT, file->relation->field_count);
    for (size_t i = 0; i < file->relation->field_count; i++)
        TRY(put_chunk(file, &file->columns[i], &thrift));
    thrift_i64(&thrift, 2, file->raw_offset - raw_start);
    thrift_i64(&thrift, 3, (int64_t)file->group_rows);
    thrift_end(&thrift);

    file->group_count++;
    file->row_count += (int64_t)file->group_rows;
    file->group_rows = file->group_text_bytes = file->group_words = 0;
    return NULL;
}

struct error *parquet_file_add(struct parquet_file *file, const void *row)
{
    for (size_t i = 0; i < file->relation->field_count; i++) {
        size_t growth = parquet_column_add(&file->columns[i], file->texts, row);
        file->group_text_bytes += growth;
        file->group_words += growth && file->relation->fields[i].type == FIELD_SHARED_TEXT;
    }
    bool is_full = ++file->group_rows == GROUP_ROWS || file->group_text_bytes > GROUP_TEXT_BYTES ||
                   file->group_words > GROUP_WORDS;
    return is_full ? put_group(file) : NULL;
}

/* A union whose first member is chosen, and is an empty structure. */
static void choose_first(struct thrift *thrift, int id)
{
    thrift_begin(thrift, id);
    thrift_begin(thrift, 1);
    thrift_end(thrift);
    thrift_end(thrift);
}

/* A list of SchemaElement: the root, then its children. A text's LogicalType is STRING. */
static void describe_schema(struct thrift *thrift, int id, const struct relation *relation)
{
    thrift_list(thrift, id, THRIFT_STRUCT, relation->field_count + 1);
    thrift_begin(thrift, THRIFT_ELEMENT);
    thrift_string(thrift, 4, relation->name);
    thrift_i32(thrift, 5, (int32_t)relation->field_count);
    thrift_end(thrift);
    for (size_t i = 0; i < relation->field_count; i++) {
        const struct field *field = &relation->fields[i];
        thrift_begin(thrift, THRIFT_ELEMENT);
        thrift_i32(thrift, 1, physical_type(field));
        thrift_i32(thrift, 3, REPETITION_OPTIONAL);
        thrift_string(thrift, 4, field->name);
        if (physical_type(field) == TYPE_BYTE_ARRAY) {
            thrift_i32(thrift, 6, CONVERTED_UTF8);
            choose_first(thrift, 10);
        }
        thrift_end(thrift);
    }
}

/* FileMetaData. Readers trust a column's bounds only if its ColumnOrder is TYPE_ORDER. */
static void describe_file(const struct parquet_file *file, struct buffer *footer)
{
    struct thrift thrift = {.out = footer};
    thrift_i32(&thrift, 1, 1);
    describe_schema(&thrift, 2, file->relation);
    thrift_i64(&thrift, 3, file->row_count);
    thrift_list(&thrift, 4, THRIFT_STRUCT, file->group_count);
    buffer_append(footer, file->groups.data, file->groups.size);
    thrift_string(&thrift, 6, "kernpath version " KERNPATH_VERSION);
    thrift_list(&thrift, 7, THRIFT_STRUCT, file->relation->field_count);
    for (size_t i = 0; i < file->relation->field_count; i++)
        choose_first(&thrift, THRIFT_ELEMENT);
    thrift_end(&thrift);
}

struct error *parquet_file_finish(struct parquet_file *file)
{
    if (file->group_rows)
        TRY(put_group(file));
    AUTO_BUFFER struct buffer footer = {0};
    describe_file(file, &footer);
    buffer_append(&footer, &(uint32_t){(uint32_t)footer.size}, sizeof(uint32_t));
    buffer_append_text(&footer, MAGIC);
    TRY(put(file, footer.data, footer.size));
    FILE *stream = file->stream;
    file->stream = NULL;
    return fclose(stream) == 0 ? NULL : failure(file);
}
