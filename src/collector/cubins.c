#include "collector/cubins.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "collector/excerpts.h"
#include "symbols/cubin.h"
#include "symbols/demangle.h"

struct cubins {
    struct trace_writer *writer;
    struct definitions *definitions;
    struct excerpts excerpts;
    /* From a CRC to its index in `list`, plus 1. One that cannot be read is NULL there. */
    struct map by_crc;
    ARRAY(struct cubin *) list;
    /* From a function's name within a cubin, by its address, to the trace's string for it. */
    struct map names;
};

struct cubins *cubins_create(struct trace_writer *writer)
{
    struct cubins *cubins = xcalloc(1, sizeof(*cubins));
    cubins->writer = cubins->excerpts.writer = writer;
    cubins->definitions = trace_writer_definitions(writer);
    return cubins;
}

void cubins_destroy(struct cubins *cubins)
{
    if (!cubins)
        return;
    for (size_t i = 0; i < cubins->list.count; i++)
        cubin_destroy(cubins->list.items[i]);
    free(cubins->list.items);
    map_deinit(&cubins->by_crc);
    map_deinit(&cubins->names);
    excerpts_deinit(&cubins->excerpts);
    free(cubins);
}

/* Takes the error, which may be NULL. */
static void warn(struct cubins *cubins, const char *id, struct error *error)
{
    if (error)
        trace_writer_add_notice(cubins->writer,
                                &(struct trace_notice){id, error->message, SEVERITY_WARNING});
    error_destroy(error);
}

void cubins_store(struct cubins *cubins, uint64_t crc, struct bytes image, const char *name)
{
    warn(cubins, "cubin-not-stored",
         error_wrap(trace_writer_add_cubin(cubins->writer, crc, image),
                    "the instructions of %s cannot be disassembled", name));
}

static struct cubin *find_cubin(struct cubins *cubins, uint64_t crc, struct bytes image,
                                const char *function)
{
    uint64_t number = map_get(&cubins->by_crc, crc);
    if (number || !image.size)
        return number ? cubins->list.items[number - 1] : NULL;

    struct cubin *cubin;
    AUTO_FREE char *name = demangle(function, DEMANGLE_NAME);
    warn(cubins, "cubin-unreadable",
         error_wrap(cubin_create(image.data, image.size, &cubin),
                    "the cubin of %s gives no source lines", name));
    cubins_store(cubins, crc, image, name);
    ARRAY_PUSH(&cubins->list, cubin);
    map_put(&cubins->by_crc, crc, cubins->list.count);
    return cubin;
}

static uint32_t function_name(struct cubins *cubins, const char *symbol)
{
    uint32_t name = (uint32_t)map_get(&cubins->names, map_value_of(symbol));
    if (!name && symbol[0]) {
        AUTO_FREE char *text = demangle(symbol, DEMANGLE_NAME);
        name = definitions_add_string(cubins->definitions, text);
        map_put(&cubins->names, map_value_of(symbol), name);
    }
    return name;
}

uint32_t cubins_locate(struct cubins *cubins, uint64_t crc, struct bytes image,
                       const char *function, uint64_t offset)
{
    struct cubin *cubin = find_cubin(cubins, crc, image, function);
    const struct cubin_frame *frames = NULL;
    size_t count = cubin ? cubin_lookup(cubin, function, offset, &frames) : 0;
    uint32_t path = 0;
    for (size_t i = 0; i < count; i++) {
        struct trace_frame frame = {
            .offset = NONE64,
            .function = function_name(cubins, frames[i].function),
            .file = definitions_add_string(cubins->definitions, frames[i].file),
            .line = frames[i].line ? frames[i].line : NONE32,
            .kind = FRAME_KERNEL,
            .flags = i ? FRAME_INLINED : 0,
        };
        path = definitions_extend_path(cubins->definitions, path, &frame);
        excerpts_add(&cubins->excerpts, frame.file, frames[i].file_size, frames[i].line);
    }
    return path;
}
