/* Sorted runs follow each other in one file. They are merged through a heap, a piece at a time. */
#include "import/sorter.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/system.h"

enum {
    PIECE_ITEMS = 128,
};

struct run {
    /* What is left of it: in `piece` from `next` to `end`, and then in the file. */
    uint8_t *piece, *next, *end;
    uint64_t position, limit;
};

struct sorter {
    size_t item_size, run_items;
    item_comparison *compare;
    const char *folder;
    struct buffer held;
    FILE *file;
    uint64_t file_size;
    /* A heap, while they are merged. */
    ARRAY(struct run) runs;
};

struct sorter *sorter_create(size_t item_size, size_t run_items, item_comparison *compare,
                             const char *folder)
{
    struct sorter *sorter = xmalloc(sizeof(*sorter));
    *sorter = (struct sorter){
        .item_size = item_size, .run_items = run_items, .compare = compare, .folder = folder};
    return sorter;
}

void sorter_destroy(struct sorter *sorter)
{
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].piece);
    free(sorter->runs.items);
    buffer_deinit(&sorter->held);
    if (sorter->file)
        fclose(sorter->file);
    free(sorter);
}

static void sort_held(struct sorter *sorter)
{
    if (sorter->held.size)
        qsort(sorter->held.data, sorter->held.size / sorter->item_size, sorter->item_size,
              sorter->compare);
}

static struct error *write_run(struct sorter *sorter)
{
    struct buffer *held = &sorter->held;
    sort_held(sorter);
    if (!sorter->file)
        sorter->file = system_open_nameless_file(sorter->folder);
    if (!sorter->file || fwrite(held->data, 1, held->size, sorter->file) != held->size ||
        fflush(sorter->file) != 0)
        return error_from_errno("cannot write a temporary file beside the trace");
    ARRAY_PUSH(&sorter->runs, (struct run){.piece = xcalloc(PIECE_ITEMS, sorter->item_size),
                                           .position = sorter->file_size,
                                           .limit = sorter->file_size + held->size});
    sorter->file_size += held->size;
    held->size = 0;
    return NULL;
}

struct error *sorter_add(struct sorter *sorter, const void *item)
{
    if (sorter->held.size == sorter->run_items * sorter->item_size)
        TRY(write_run(sorter));
    buffer_append(&sorter->held, item, sorter->item_size);
    return NULL;
}

static struct error *read_piece(const struct sorter *sorter, struct run *run)
{
    size_t size = MIN_OF(run->limit - run->position, PIECE_ITEMS * sorter->item_size);
    /* A short read sets none. */
    errno = EIO;
    if (pread(fileno(sorter->file), run->piece, size, (off_t)run->position) != (ssize_t)size)
        return error_from_errno("cannot read a temporary file beside the trace");
    run->position += size;
    run->next = run->piece;
    run->end = run->piece + size;
    return NULL;
}

static void sift_down(struct sorter *sorter, size_t index)
{
    struct run *runs = sorter->runs.items;
    for (size_t child; (child = 2 * index + 1) < sorter->runs.count; index = child) {
        child += child + 1 < sorter->runs.count &&
                 sorter->compare(runs[child + 1].next, runs[child].next) < 0;
        if (sorter->compare(runs[index].next, runs[child].next) <= 0)
            return;
        struct run parent = runs[index];
        runs[index] = runs[child];
        runs[child] = parent;
    }
}

static struct error *advance(struct sorter *sorter)
{
    struct run *first = sorter->runs.items;
    first->next += sorter->item_size;
    if (first->next == first->end && first->position < first->limit) {
        TRY(read_piece(sorter, first));
    } else if (first->next == first->end) {
        free(first->piece);
        *first = sorter->runs.items[--sorter->runs.count];
    }
    sift_down(sorter, 0);
    return NULL;
}

struct error *sorter_visit(struct sorter *sorter, void (*visit)(const void *item, void *context),
                           void *context)
{
    if (!sorter->file) {
        sort_held(sorter);
        for (size_t place = 0; place < sorter->held.size; place += sorter->item_size)
            visit(sorter->held.data + place, context);
        return NULL;
    }
    TRY(write_run(sorter));
    buffer_deinit(&sorter->held);
    for (size_t i = sorter->runs.count; i-- > 0;) {
        TRY(read_piece(sorter, &sorter->runs.items[i]));
        sift_down(sorter, i);
    }
    while (sorter->runs.count) {
        visit(sorter->runs.items[0].next, context);
        TRY(advance(sorter));
    }
    return NULL;
}
