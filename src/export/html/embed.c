/*
 * The page as one file, within a size that can be mailed. Reports come first, then each process's
 * coarsest tiles. What room is left goes to finer tiles, nearest first to the middle of the GPU's
 * work, where a loop is in its steady state. Nearness counts in a tile's own width, so every level
 * gets about as many tiles: the coarse ones cover the whole run, and the finest a stretch of it.
 */
#include <errno.h>
#include <stdlib.h>

#include "analysis/amount.h"
#include "export/export.h"
#include "export/html/document.h"
#include "export/html/parts.h"

enum {
    MOST_FILE_BYTES = 24000000,
    /* For the sentences on what was left out. */
    SPARE_BYTES = 16 << 10,
};

struct candidate {
    struct tile_address address;
    /* The least goes first. */
    uint64_t remoteness;
};

struct embedding {
    const struct resources *resources;
    FILE *stream;
    /* How many more bytes may be written. */
    size_t room;
    /* The errno of a write that failed, or 0. */
    int failure;
    struct answer answer;
    /* What is to be written next, if it all fits. */
    struct buffer blocks;
    /* The tiles that refine one in the file. */
    ARRAY(struct candidate) candidates;
    struct texts left_out;
};

static void append_block(struct buffer *out, const char *name, const struct packed *packed)
{
    buffer_printf(out, "<script type=\"application/gzip\" id=\"data/%s\">", name);
    base64_append(out, packed->bytes.data, packed->bytes.size);
    buffer_append_text(out, "</script>\n");
}

static struct error *stage(struct embedding *embedding, const char *name)
{
    TRY(resources_get(embedding->resources, name, &embedding->answer));
    append_block(&embedding->blocks, name, &embedding->answer.packed);
    return NULL;
}

/* Writes the staged blocks if they leave so much room, and else drops them. */
static bool commit(struct embedding *embedding, size_t kept_room)
{
    size_t size = embedding->blocks.size;
    embedding->blocks.size = 0;
    if (size + kept_room > embedding->room || embedding->failure)
        return false;
    if (fwrite(embedding->blocks.data, 1, size, embedding->stream) != size)
        embedding->failure = errno;
    embedding->room -= size;
    return true;
}

static struct error *embed_listed(struct embedding *embedding)
{
    const struct texts *names = &embedding->resources->names;
    for (size_t i = 0; i < names->list.count; i++) {
        const char *name = names->list.items[i];
        embedding->answer.most_bytes = embedding->room / 8;
        TRY(stage(embedding, name));
        if (!commit(embedding, embedding->room / 2))
            ARRAY_PUSH(&embedding->left_out.list, xasprintf("The %s did not fit.", name));
        else if (!embedding->answer.is_whole)
            ARRAY_PUSH(&embedding->left_out.list,
                       xasprintf("Only the first rows of %s are here.", base_name(name)));
    }
    return NULL;
}

static void propose_children(struct embedding *embedding, struct tile_address parent)
{
    const struct resources *resources = embedding->resources;
    uint64_t focus = resources->overview.middle;
    for (size_t i = 0; i < TILE_CHILDREN && parent.level + 1 < resources->extent.levels; i++) {
        struct tile_address child = {parent.layer, parent.process, parent.level + 1,
                                     parent.index * TILE_CHILDREN + i};
        struct interval time = timeline_tile_time(&resources->extent, &child);
        uint64_t distance =
            focus < time.start ? time.start - focus : focus - MIN_OF(focus, time.end);
        uint64_t tiles = distance / (time.end - time.start);
        ARRAY_PUSH(&embedding->candidates,
                   (struct candidate){child, (tiles + 1) * (child.process + 1)});
    }
}

static struct error *stage_tile(struct embedding *embedding, struct tile_address address)
{
    AUTO_FREE char *name = resource_name_of_tile(&address);
    TRY(stage(embedding, name));
    if (!embedding->answer.is_whole)
        propose_children(embedding, address);
    return NULL;
}

/* A process has all three resources or none. Many processes leave some room for finer tiles. */
static struct error *embed_processes(struct embedding *embedding)
{
    size_t count = embedding->resources->run->processes.count, kept_room = embedding->room / 3;
    for (size_t i = 0; i < count; i++) {
        size_t proposed = embedding->candidates.count;
        AUTO_FREE char *paths = xasprintf("paths/%zu", i);
        TRY(stage(embedding, paths));
        for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
            TRY(stage_tile(embedding, (struct tile_address){.layer = layer, .process = i}));
        if (commit(embedding, kept_room))
            continue;
        embedding->candidates.count = proposed;
        ARRAY_PUSH(&embedding->left_out.list,
                   xasprintf("Only the first %s of %s processes have a timeline here; --rank "
                             "exports any other.",
                             amount_count(i).text, amount_count(count).text));
        break;
    }
    return NULL;
}

static struct tile_address take_nearest(struct embedding *embedding)
{
    struct candidate *list = embedding->candidates.items, *nearest = list;
    for (size_t i = 1; i < embedding->candidates.count; i++)
        if (list[i].remoteness < nearest->remoteness)
            nearest = &list[i];
    struct tile_address address = nearest->address;
    *nearest = list[--embedding->candidates.count];
    return address;
}

static struct error *embed_finer_tiles(struct embedding *embedding)
{
    const struct resources *resources = embedding->resources;
    while (embedding->candidates.count) {
        TRY(stage_tile(embedding, take_nearest(embedding)));
        if (commit(embedding, 0))
            continue;
        ARRAY_PUSH(
            &embedding->left_out.list,
            xasprintf(
                "The timeline is finest around %s%s. Further from there, short events "
                "are summed in buckets; --from and --to export any other time.",
                amount_time(resources->overview.middle - resources->run->base_time, true).text,
                resources->run->processes.count > 1 ? ", in the first processes" : ""));
        break;
    }
    return NULL;
}

static void stage_end(struct embedding *embedding)
{
    manifest_pack(embedding->resources, &embedding->left_out, &embedding->answer.packed);
    append_block(&embedding->blocks, "manifest", &embedding->answer.packed);
    document_append_end(&embedding->blocks);
}

static struct error *embed(struct embedding *embedding)
{
    stage_end(embedding);
    size_t end_bytes = embedding->blocks.size + SPARE_BYTES;
    if (end_bytes > MOST_FILE_BYTES / 2)
        return error_create("the list of processes and warnings is too long for one page; choose "
                            "one rank with --rank, or use `kernpath view`");
    embedding->blocks.size = 0;
    embedding->room = MOST_FILE_BYTES - end_bytes;
    document_append_start(&embedding->blocks, false);
    commit(embedding, 0);

    TRY(embed_listed(embedding));
    TRY(embed_processes(embedding));
    TRY(embed_finer_tiles(embedding));
    embedding->room += end_bytes;
    stage_end(embedding);
    commit(embedding, 0);
    return NULL;
}

static struct error *html_export(struct run *run, const struct export_options *options,
                                 FILE *stream)
{
    struct resources resources;
    TRY(resources_init(&resources, run, options->base));
    struct embedding embedding = {
        .resources = &resources, .stream = stream, .answer.packed.is_tight = true};
    struct error *error = embed(&embedding);
    resources_deinit(&resources);
    for (size_t i = 0; !error && !embedding.failure && i < embedding.left_out.list.count; i++)
        warnings_add(&run->warnings, "left-out", false, "the page stays under 25 MB. %s",
                     embedding.left_out.list.items[i]);
    packed_deinit(&embedding.answer.packed);
    buffer_deinit(&embedding.blocks);
    free(embedding.candidates.items);
    texts_deinit(&embedding.left_out);
    /* For the caller, who finds the stream's error. */
    errno = embedding.failure;
    return error;
}

const struct export_format html_format = {
    .name = "html",
    .summary = "the interactive page, as one file of under 25 MB",
    .detail = DETAIL_PATHS,
    .options = EXPORT_BASE,
    .joins_runs = true,
    .write = html_export,
};
