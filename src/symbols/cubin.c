/*
 * A device function that is not inlined usually has a copy in the section of each kernel that calls
 * it, within the kernel's own symbol, under a local symbol "$kernel$function". The compiler's own
 * routines, such as the slow path of a division, sit there too and have no rows.
 */
#include "symbols/cubin.h"

#include <stdlib.h>

#include "symbols/triton_calls.h"

struct function {
    uint64_t address, size;
};

struct cubin {
    struct cubin_lines lines;
    /* A name's id, less 1, is an index in `functions`. */
    struct intern names;
    ARRAY(struct function) functions;
    /* To the ids of the functions that lie within a kernel. */
    struct range_table callees;
    /* To rows of `lines`. */
    struct range_table triton_calls;
    ARRAY(struct cubin_frame) frames;
};

static void add_function(struct cubin *cubin, const struct cubin_symbol *symbol)
{
    bool is_new;
    uint32_t id = intern_add(&cubin->names, symbol->name, strlen(symbol->name), &is_new);
    if (is_new)
        ARRAY_PUSH(&cubin->functions, (struct function){symbol->address, symbol->size});
    if (symbol->name[0] == '$')
        range_table_add(&cubin->callees, symbol->address, symbol->size, id);
}

struct error *cubin_create(const void *image, size_t size, struct cubin **cubin)
{
    CLEANUP(cubin_elf_deinit) struct cubin_elf elf = {0};
    *cubin = NULL;
    TRY(cubin_elf_init(&elf, image, size));
    struct cubin *created = xcalloc(1, sizeof(*created));
    struct error *error = cubin_lines_init(&created->lines, &elf, CUBIN_SOURCE_LINES);
    if (error) {
        cubin_destroy(created);
        return error;
    }
    for (size_t i = 0; i < elf.symbols.count; i++) {
        if (elf.symbols.items[i].is_function)
            add_function(created, &elf.symbols.items[i]);
    }
    range_table_sort(&created->callees);
    triton_calls_find(&created->lines, &elf, &created->triton_calls);
    *cubin = created;
    return NULL;
}

void cubin_destroy(struct cubin *cubin)
{
    if (!cubin)
        return;
    cubin_lines_deinit(&cubin->lines);
    intern_deinit(&cubin->names);
    free(cubin->functions.items);
    range_table_deinit(&cubin->callees);
    range_table_deinit(&cubin->triton_calls);
    free(cubin->frames.items);
    free(cubin);
}

/* `outermost` names the function that the chain was inlined into. */
static void list_frames(struct cubin *cubin, const struct cubin_row *innermost,
                        const char *outermost)
{
    const struct cubin_lines *lines = &cubin->lines;
    size_t count = 1;
    for (const struct cubin_row *row = innermost; row->caller; count++)
        row = &lines->rows.items[row->caller - 1];
    ARRAY_EXTEND(&cubin->frames, count);
    cubin->frames.count = count;

    for (const struct cubin_row *row = innermost; count-- > 0;) {
        const struct cubin_file *file = &lines->files.items[row->file];
        const char *inlined = row->function ? intern_get(&lines->names, row->function, NULL) : "";
        cubin->frames.items[count] =
            (struct cubin_frame){.function = row->caller ? inlined : outermost,
                                 .file = intern_get(&lines->names, file->path, NULL),
                                 .file_size = file->size,
                                 .line = row->line};
        if (row->caller)
            row = &lines->rows.items[row->caller - 1];
    }
}

/* The cubin has the last word on the innermost line. */
static const struct cubin_row *with_callers(const struct cubin *cubin, const struct cubin_row *row,
                                            uint64_t address)
{
    const struct range *call = row->caller ? NULL : range_table_find(&cubin->triton_calls, address);
    const struct cubin_row *chain = call ? &cubin->lines.rows.items[call->value] : row;
    return chain->file == row->file && chain->line == row->line ? chain : row;
}

size_t cubin_lookup(struct cubin *cubin, const char *function, uint64_t offset,
                    const struct cubin_frame **frames)
{
    uint32_t id = intern_find(&cubin->names, function, strlen(function));
    if (!id || offset >= cubin->functions.items[id - 1].size)
        return 0;
    uint64_t address = cubin->functions.items[id - 1].address + offset;
    const struct range *row = range_table_find(&cubin->lines.addresses, address);
    const struct range *callee = range_table_find(&cubin->callees, address);
    /* The last row of one function does not reach into the next. */
    if (!row || (callee && row->start < callee->start))
        return 0;

    const char *name = intern_get(&cubin->names, callee ? callee->value : id, NULL);
    list_frames(cubin, with_callers(cubin, &cubin->lines.rows.items[row->value], address),
                callee ? strrchr(name, '$') + 1 : name);
    *frames = cubin->frames.items;
    return cubin->frames.count;
}
