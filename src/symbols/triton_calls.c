/*
 * Triton tells ptxas only an instruction's innermost line, which for tl.sum() is in its own
 * library. The callers are in comments of the PTX, which it caches beside the cubin:
 *
 *     .loc 2 170 27 // standard.py:170:27 @[ standard.py:191:40 @[ softmax.py:21:34 ] ]
 *
 * A second line table of the cubin leads from an address to a line of that PTX. The PTX is used
 * only if the cubin beside it has the very same bytes.
 */
#include "symbols/triton_calls.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/prefix.h"
#include "base/system.h"

#define CALLER_MARK "@[ "

enum {
    LARGEST_PTX = 64 << 20,
    DEEPEST_CHAIN = 64,
    /* A cache can be huge, and on a network. The collector has rings to drain meanwhile. */
    SEARCH_MS = 200,
};

static const char *path_of(const struct cubin_lines *lines, size_t file)
{
    return intern_get(&lines->names, lines->files.items[file].path, NULL);
}

/* Within one file, the innermost line is the user's already. */
static bool has_several_python_files(const struct cubin_lines *lines)
{
    size_t count = 0;
    for (size_t i = 0; i < lines->files.count; i++) {
        const char *extension = strrchr(path_of(lines, i), '.');
        count += extension && strcmp(extension, ".py") == 0;
    }
    return count > 1;
}

/* Triton's cubins have one kernel. */
static const char *kernel_of(const struct cubin_elf *elf)
{
    for (size_t i = 0; i < elf->symbols.count; i++) {
        const struct cubin_symbol *symbol = &elf->symbols.items[i];
        if (symbol->is_function && !strpbrk(symbol->name, "$/"))
            return symbol->name;
    }
    return NULL;
}

static char *cache_path(void)
{
    const char *cache = system_variable("TRITON_CACHE_DIR"), *home = system_variable("TRITON_HOME");
    home = home ? home : system_variable("HOME");
    return cache ? xstrdup(cache) : xasprintf("%s/.triton/cache", home ? home : "");
}

static bool has_bytes(const char *path, struct cursor image)
{
    AUTO_BUFFER struct buffer file = {0};
    return system_read_regular_file(path, cursor_left(&image), &file) &&
           file.size == cursor_left(&image) && memcmp(file.data, image.position, file.size) == 0;
}

static bool read_ptx(struct cursor image, const char *kernel, struct buffer *ptx)
{
    AUTO_FREE char *cache = cache_path();
    DIR *directory = opendir(cache);
    if (!directory)
        return false;
    uint64_t deadline = clock_now() + SEARCH_MS * NS_PER_MS;
    bool is_found = false;
    for (const struct dirent *entry; !is_found && (entry = readdir(directory));) {
        AUTO_FREE char *cubin = xasprintf("%s/%s/%s.cubin", cache, entry->d_name, kernel);
        AUTO_FREE char *path = xasprintf("%s/%s/%s.ptx", cache, entry->d_name, kernel);
        is_found = has_bytes(cubin, image) && system_read_regular_file(path, LARGEST_PTX, ptx);
        if (entry->d_name[0] != '.' && clock_now() > deadline)
            break;
    }
    closedir(directory);
    return is_found;
}

/* Reads "NAME:LINE". False unless exactly one of the cubin's files has that name. */
static bool parse_place(const struct cubin_lines *lines, const char *place, struct cubin_row *row)
{
    size_t length = strcspn(place, ":"), matches = 0;
    for (size_t i = 0; place[length] && i < lines->files.count; i++) {
        const char *slash = strrchr(path_of(lines, i), '/');
        if (slash && strlen(slash + 1) == length && memcmp(slash + 1, place, length) == 0) {
            *row = (struct cubin_row){.file = (uint32_t)i,
                                      .line = (uint32_t)strtoul(place + length + 1, NULL, 10)};
            matches++;
        }
    }
    return matches == 1;
}

/* Returns the innermost row, counted from 1, or 0. A caller in an unknown file is left out. */
static uint32_t add_chain(struct cubin_lines *lines, const char *comment)
{
    struct cubin_row chain[DEEPEST_CHAIN];
    size_t depth = parse_place(lines, comment, &chain[0]);
    while (depth && depth < DEEPEST_CHAIN && (comment = strstr(comment, CALLER_MARK)))
        depth += parse_place(lines, comment += strlen(CALLER_MARK), &chain[depth]);
    uint32_t caller = 0;
    while (depth-- > 0) {
        chain[depth].caller = caller;
        ARRAY_PUSH(&lines->rows, chain[depth]);
        caller = (uint32_t)lines->rows.count;
    }
    return caller;
}

/* From the number of each line of the PTX to the chain that holds there. */
static void read_chains(struct cubin_lines *lines, char *ptx, struct map *chains)
{
    uint32_t chain = 0;
    uint64_t number = 1;
    for (char *line; (line = strsep(&ptx, "\n")); number++) {
        line += strspn(line, " \t");
        if (has_prefix(line, ".loc\t")) {
            const char *comment = strstr(line, "// ");
            chain = comment ? add_chain(lines, comment + strlen("// ")) : 0;
        }
        if (chain)
            map_put(chains, number, chain);
    }
}

void triton_calls_find(struct cubin_lines *lines, const struct cubin_elf *elf,
                       struct range_table *calls)
{
    const char *kernel = has_several_python_files(lines) ? kernel_of(elf) : NULL;
    AUTO_BUFFER struct buffer ptx = {0};
    if (!kernel || !read_ptx(elf->image, kernel, &ptx))
        return;
    CLEANUP(cubin_lines_deinit) struct cubin_lines ptx_lines = {0};
    struct error *error = cubin_lines_init(&ptx_lines, elf, CUBIN_PTX_LINES);
    if (error) {
        error_destroy(error);
        return;
    }

    CLEANUP(map_deinit) struct map chains = {0};
    read_chains(lines, buffer_text(&ptx), &chains);
    for (size_t i = 0; i < ptx_lines.addresses.ranges.count; i++) {
        const struct range *range = &ptx_lines.addresses.ranges.items[i];
        uint64_t chain = map_get(&chains, ptx_lines.rows.items[range->value].line);
        if (chain)
            range_table_add(calls, range->start, range->size, (uint32_t)chain - 1);
    }
    range_table_sort(calls);
}
