/* A cubin, after the size and the text of the PTX that Triton's cache has beside it. */
#include "fuzz.h"

#include <libgen.h>
#include <stdlib.h>

#include "symbols/cubin.h"
#include "symbols/cubin_elf.h"
#include "trace/cubin_store.h"

enum {
    SYMBOLS_TRIED = 64,
    OFFSETS_TRIED = 16,
    LONGEST_NAME = 100,
};

static void fill_cache(const struct cubin_elf *elf, struct cursor ptx)
{
    for (size_t i = 0; i < elf->symbols.count; i++) {
        const struct cubin_symbol *symbol = &elf->symbols.items[i];
        if (!symbol->is_function || strpbrk(symbol->name, "$/") ||
            strlen(symbol->name) > LONGEST_NAME)
            continue;
        AUTO_FREE char *cubin = xasprintf("cache/entry/%s.cubin", symbol->name);
        AUTO_FREE char *text = xasprintf("cache/entry/%s.ptx", symbol->name);
        fuzz_write_file(cubin, elf->image.position, cursor_left(&elf->image));
        fuzz_write_file(text, ptx.position, cursor_left(&ptx));
        return;
    }
}

static void look_up(struct cubin *cubin, const struct cubin_symbol *symbol)
{
    for (uint64_t i = 0; i <= OFFSETS_TRIED; i++) {
        const struct cubin_frame *frames;
        size_t count = cubin_lookup(cubin, symbol->name, symbol->size / OFFSETS_TRIED * i, &frames);
        while (count-- > 0) {
            free(xstrdup(frames[count].function));
            free(xstrdup(frames[count].file));
        }
    }
}

static void run(struct cursor input)
{
    struct cursor ptx = cursor_split(&input, cursor_u8(&input));
    CLEANUP(cubin_elf_deinit) struct cubin_elf elf = {0};
    struct error *error = cubin_elf_init(&elf, input.position, cursor_left(&input));
    if (!error && cursor_left(&ptx))
        fill_cache(&elf, ptx);
    error_destroy(error);
    struct cubin *cubin;
    error = cubin_create(input.position, cursor_left(&input), &cubin);
    error_destroy(error);
    if (error)
        return;
    for (size_t i = 0; i < MIN_OF(elf.symbols.count, SYMBOLS_TRIED); i++)
        look_up(cubin, &elf.symbols.items[i]);
    cubin_destroy(cubin);
}

static void add_seeds(void)
{
    static const char ptx[] = "\t.loc\t2 170 27 // standard.py:170:27 @[ standard.py:191:40 @[ "
                              "triton_softmax.py:21:34 ] ]\n\tret;\n";
    setenv("TRITON_CACHE_DIR", "cache", true);
    glob_t files = fuzz_fixtures("*/*/*.cubin.zst");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        uint64_t crc = strtoull(strrchr(files.gl_pathv[i], '/') + 1, NULL, 16);
        size_t ptx_size = strstr(files.gl_pathv[i], "triton") ? strlen(ptx) : 0;
        AUTO_BUFFER struct buffer image = {0};
        AUTO_BUFFER struct buffer seed = {0};
        fuzz_require_ok(cubin_store_read(dirname(files.gl_pathv[i]), crc, &image));
        buffer_append_byte(&seed, (uint8_t)ptx_size);
        buffer_append(&seed, ptx, ptx_size);
        buffer_append(&seed, image.data, image.size);
        fuzz_add_seed(seed.data, seed.size);
    }
    globfree(&files);
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 4000,
                                        .largest_input = 64 * 1024};
