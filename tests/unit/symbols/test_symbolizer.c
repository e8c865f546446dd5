#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "symbols/symbolizer.h"
#include "unit/unit.h"

#define SAMPLE(name) SAMPLE_FOLDER "/" name ".so"

static struct buffer read_file(const char *path)
{
    struct buffer content = {0};
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    for (int byte; (byte = fgetc(file)) != EOF;)
        buffer_append_byte(&content, (uint8_t)byte);
    fclose(file);
    return content;
}

static void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static uint32_t line_of(const char *label)
{
    AUTO_BUFFER struct buffer source = read_file(SAMPLE_SOURCE);
    const char *text = buffer_text(&source), *found = strstr(text, label);
    assert_non_null(found);
    uint32_t line = 1;
    for (; text < found; text++)
        line += *text == '\n';
    return line;
}

/* Calls one of the sample's functions, and turns its result into an address of the file. */
static uint64_t address_from(const char *path, const char *function)
{
    void *library = dlopen(path, RTLD_NOW);
    assert_non_null(library);
    struct link_map *map;
    assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
    char *(*call)(void) = dlsym(library, function);
    return (uintptr_t)call() - map->l_addr;
}

/* Valid until the next call. */
static size_t look_up_in(const char *path, uint64_t address, const struct source_frame **frames)
{
    static struct symbolizer *symbolizer;
    symbolizer_close(symbolizer);
    symbolizer = symbolizer_open(path, NULL, 0);
    return symbolizer_lookup(symbolizer, address, frames);
}

static size_t look_up(const char *path, const char *function, const struct source_frame **frames)
{
    return look_up_in(path, address_from(path, function), frames);
}

static void assert_frame(const struct source_frame *frame, const char *function, const char *label)
{
    assert_string_equal(frame->function, function);
    assert_int_equal(frame->line, line_of(label));
    assert_int_equal(frame->file[0], '/');
    AUTO_FREE char *file = realpath(frame->file, NULL), *source = realpath(SAMPLE_SOURCE, NULL);
    assert_string_equal(file, source);
}

static void assert_full_answers(const char *path)
{
    print_message("%s\n", path);
    const struct source_frame *frames;
    assert_int_equal(look_up(path, "in_inlined", &frames), 3);
    assert_frame(&frames[0], "outer::hidden", "@hidden");
    assert_frame(&frames[1], "outer::(anonymous namespace)::Helper::run", "@run");
    assert_frame(&frames[2], "outer::Tile<float, 128>::load", "@load");

    assert_int_equal(look_up(path, "in_exported", &frames), 1);
    assert_frame(&frames[0], "in_exported", "@exported");
}

TEST(dwarf_gives_lines_and_inlined_frames)
{
    static const char *const paths[] = {
        SAMPLE("dwarf5"),     SAMPLE("dwarf4"),       SAMPLE("unoptimized"),
        SAMPLE("compressed"), SAMPLE("lto"),          SAMPLE("split"),
        SAMPLE("no_aranges"), SAMPLE("linked_by_id"), SAMPLE("linked_by_checksum"),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++)
        assert_full_answers(paths[i]);
}

TEST(clangs_dwarf_does_too)
{
#ifdef HAVE_CLANG_SAMPLE
    assert_full_answers(SAMPLE("clang"));
#else
    print_message("clang++ was not found\n");
    skip();
#endif
}

TEST(an_inlined_lambda_is_named_after_its_function)
{
    const struct source_frame *frames;
    assert_int_equal(look_up(SAMPLE("dwarf5"), "in_lambda", &frames), 2);
    assert_frame(&frames[1], "in_lambda::{lambda}::operator()", "@lambda");
}

static void assert_only_name(const char *path, const char *function, const char *name)
{
    const struct source_frame *frames;
    assert_int_equal(look_up(path, function, &frames), 1);
    assert_string_equal(frames[0].function, name);
    assert_null(frames[0].file);
    assert_int_equal(frames[0].line, 0);
}

TEST(symbols_give_names_without_clone_suffixes)
{
    assert_only_name(SAMPLE("symbols_only"), "in_inlined", "outer::hidden");
    assert_only_name(SAMPLE("symbols_only"), "in_c_clone", "solve");
    assert_only_name(SAMPLE("symbols_only"), "in_cxx_clone", "outer::solve");
    assert_only_name(SAMPLE("symbols_only"), "in_parallel_region", "solve._omp_fn.1");
}

TEST(a_stripped_library_names_only_what_it_exports)
{
    assert_only_name(SAMPLE("stripped"), "in_exported", "in_exported");

    /* The same code with all its symbols tells what each address really is. */
    struct symbolizer *stripped = symbolizer_open(SAMPLE("stripped"), NULL, 0);
    struct symbolizer *whole = symbolizer_open(SAMPLE("symbols_only"), NULL, 0);
    uint64_t middle = address_from(SAMPLE("stripped"), "in_exported");
    for (uint64_t address = middle - 0x400; address < middle + 0x400; address++) {
        const struct source_frame *frames, *truth;
        bool is_exported = symbolizer_lookup(whole, address, &truth) > 0 &&
                           strncmp(truth->function, "in_", strlen("in_")) == 0;
        assert_int_equal(symbolizer_lookup(stripped, address, &frames), is_exported);
    }
    symbolizer_close(whole);
    symbolizer_close(stripped);
}

TEST(another_build_gives_no_names)
{
    const uint8_t other_id[20] = {1};
    struct symbolizer *symbolizer = symbolizer_open(SAMPLE("dwarf5"), other_id, sizeof(other_id));
    const struct source_frame *frames;
    uint64_t address = address_from(SAMPLE("dwarf5"), "in_exported");
    assert_int_equal(symbolizer_lookup(symbolizer, address, &frames), 0);
    symbolizer_close(symbolizer);
}

static void copy_file(const char *from, const char *to)
{
    AUTO_BUFFER struct buffer content = read_file(from);
    write_file(to, content.data, content.size);
}

TEST(a_debug_file_of_another_build_is_ignored)
{
    mkdir(SAMPLE_FOLDER "/swapped", 0777);
    copy_file(SAMPLE("linked_by_id"), SAMPLE("swapped/linked_by_id"));
    copy_file(SAMPLE("linked_by_checksum"), SAMPLE("swapped/linked_by_checksum"));
    copy_file(SAMPLE("dwarf4"), SAMPLE_FOLDER "/swapped/linked_by_id.debug");
    copy_file(SAMPLE("dwarf4"), SAMPLE_FOLDER "/swapped/linked_by_checksum.debug");
    assert_only_name(SAMPLE("swapped/linked_by_id"), "in_exported", "in_exported");
    assert_only_name(SAMPLE("swapped/linked_by_checksum"), "in_exported", "in_exported");
}

TEST(files_that_are_not_elf_give_no_names)
{
    unlink(SAMPLE("fifo"));
    assert_int_equal(mkfifo(SAMPLE("fifo"), 0600), 0);
    write_file(SAMPLE("empty"), "", 0);
    const char *paths[] = {SAMPLE("missing"), SAMPLE("fifo"), SAMPLE("empty"),
                           SAMPLE_FOLDER,     SAMPLE_SOURCE,  "[vdso]"};
    const struct source_frame *frames;
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++)
        assert_int_equal(look_up_in(paths[i], 0x1100, &frames), 0);
    unlink(SAMPLE("fifo"));
}

TEST(damaged_files_do_no_harm)
{
    enum {
        ROUNDS = 500
    };
    AUTO_BUFFER struct buffer original = read_file(SAMPLE("dwarf5"));
    AUTO_FREE uint8_t *damaged = xmalloc(original.size);
    uint64_t address = address_from(SAMPLE("dwarf5"), "in_inlined"), seed = 1;
    unsigned whole_answers = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memcpy(damaged, buffer_text(&original), original.size);
        for (int i = 0; i < 20; i++)
            damaged[next_random(&seed) % original.size] = (uint8_t)next_random(&seed);
        unlink(SAMPLE("damaged"));
        write_file(SAMPLE("damaged"), damaged,
                   round % 10 ? original.size : next_random(&seed) % original.size);
        const struct source_frame *frames;
        whole_answers += look_up_in(SAMPLE("damaged"), address, &frames) == 3;
    }
    assert_in_range(whole_answers, 1, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dwarf_gives_lines_and_inlined_frames),
        cmocka_unit_test(clangs_dwarf_does_too),
        cmocka_unit_test(an_inlined_lambda_is_named_after_its_function),
        cmocka_unit_test(symbols_give_names_without_clone_suffixes),
        cmocka_unit_test(a_stripped_library_names_only_what_it_exports),
        cmocka_unit_test(another_build_gives_no_names),
        cmocka_unit_test(a_debug_file_of_another_build_is_ignored),
        cmocka_unit_test(files_that_are_not_elf_give_no_names),
        cmocka_unit_test(damaged_files_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
