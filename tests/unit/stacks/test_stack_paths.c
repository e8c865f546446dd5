/*
 * Stacks are written as words, outermost first. A native frame is a function of this program, or
 * a library that does not exist and so has no symbols. A Python frame is a letter, and a capital
 * is an entry frame.
 */
#include <ctype.h>
#include <link.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "collector/stacks.h"
#include "unit/unit.h"

static volatile int sink;
#define FUNCTION(name)                                                                             \
    static void name(void)                                                                         \
    {                                                                                              \
        sink = __LINE__;                                                                           \
    }
FUNCTION(_PyEval_EvalFrameDefault)
FUNCTION(PyObject_Call)
FUNCTION(helper)
FUNCTION(app)

static const struct {
    const char *word;
    void (*function)(void);
} functions[] = {
    {"loop", _PyEval_EvalFrameDefault},
    {"api", PyObject_Call},
    {"helper", helper},
    {"app", app},
};

static const char *const libraries[] = {
    "python3", "libc.so", "libcuda.so", "libcupti.so", "libkernpath-agent.so", "one", "two",
};

enum {
    LIBRARY_SIZE = 0x1000,
    FIRST_MODULE_STRING = 256,
    CALLER_TID = 77,
};

static struct definitions *definitions;
static struct id_table strings;
static struct stacks *stacks;
static uint32_t last_id;

static uint64_t library_start(size_t index)
{
    return (index + 1) * LIBRARY_SIZE;
}

static bool add_module(const char *path, uint64_t start, uint64_t end, uint64_t bias)
{
    uint32_t id = (uint32_t)MAX_OF(strings.ids.count, FIRST_MODULE_STRING);
    id_table_set(&strings, id, definitions_add_string(definitions, path));
    struct wire_module record = {.start = start, .end = end, .bias = bias, .path = id};
    return stacks_add_module(stacks, &record);
}

static int add_this_program(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    uint64_t start = (uintptr_t)app - (1 << 16);
    return add_module("/proc/self/exe", start, start + (1 << 17), info->dlpi_addr);
}

static int set_up(void **state)
{
    (void)state;
    definitions = definitions_create();
    strings = (struct id_table){0};
    stacks = stacks_create(definitions, &strings);
    for (int letter = 'a'; letter <= 'z'; letter++)
        id_table_set(&strings, letter, definitions_add_text(definitions, &(char){(char)letter}, 1));
    for (size_t i = 0; i < ARRAY_LENGTH(libraries); i++)
        add_module(libraries[i], library_start(i), library_start(i + 1), library_start(i));
    return !dl_iterate_phdr(add_this_program, NULL);
}

static int tear_down(void **state)
{
    (void)state;
    stacks_destroy(stacks);
    id_table_deinit(&strings);
    definitions_destroy(definitions);
    return 0;
}

static uint64_t address_of(const char *word)
{
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++)
        if (strcmp(word, functions[i].word) == 0)
            return (uintptr_t)functions[i].function | WIRE_FRAME_EXACT;
    for (size_t i = 0; i < ARRAY_LENGTH(libraries); i++)
        if (strncmp(word, libraries[i], strlen(word)) == 0)
            return library_start(i) + 0x11;
    return 1;
}

static uint32_t add_stack(const char *native, const char *python, uint32_t flags, uint32_t caller)
{
    uint64_t addresses[32];
    uint32_t count = 0, python_count = (uint32_t)strlen(python);
    AUTO_FREE char *words = xstrdup(native);
    for (char *word = strtok(words, " "); word; word = strtok(NULL, " "))
        addresses[count++] = address_of(word);

    size_t size = wire_stack_size(count, python_count);
    AUTO_FREE struct wire_stack *record = xmalloc(size);
    *record = (struct wire_stack){
        .header.size = (uint32_t)size,
        .id = ++last_id,
        .flags = flags,
        .caller = caller,
        .caller_tid = caller ? CALLER_TID : 0,
        .native_count = count,
        .python_count = python_count,
        .interpreter = (uintptr_t)_PyEval_EvalFrameDefault,
    };
    for (uint32_t i = 0; i < count; i++)
        record->native[count - 1 - i] = addresses[i];
    struct wire_python_frame *frames = (void *)(record->native + count);
    for (uint32_t i = 0; i < python_count; i++)
        frames[python_count - 1 - i] = (struct wire_python_frame){
            .function = (uint32_t)tolower(python[i]), .is_entry = isupper(python[i]) != 0};
    assert_true(stacks_add(stacks, record));
    return last_id;
}

static const struct trace_frame *last_frame(uint32_t path)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    return definitions_get(definitions, TRACE_FRAME, node->frame);
}

/* An inferred frame ends in a question mark. */
static void spell(struct buffer *text, uint32_t path)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    if (!node)
        return;
    spell(text, node->parent);
    const struct trace_frame *frame = last_frame(path);
    uint32_t name = frame->function ? frame->function : frame->module;
    buffer_printf(text, "%s%s%s", node->parent ? " " : "", definitions_string(definitions, name),
                  frame->flags & FRAME_INFERRED ? "?" : "");
}

static void assert_path(uint32_t id, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    spell(&text, stacks_find(stacks, id).path);
    assert_string_equal(buffer_text(&text), expected);
}

static void assert_merges(const char *native, const char *python, const char *expected)
{
    assert_path(add_stack(native, python, 0, 0), expected);
}

TEST(both_ends_are_trimmed)
{
    assert_merges("one libc libc app two libcuda libcupti libkernpath", "", "app two");
    assert_merges("libc libc app libc helper", "", "app libc.so helper");
    assert_merges("app libcuda libkernpath helper libcuda", "", "app libcuda.so helper");
}

TEST(python_frames_replace_the_interpreters)
{
    assert_merges("python loop python one python loop api loop two", "AbCDe", "a b one c d e two");
    assert_merges("", "AbC", "a b c");
    assert_merges("python loop one", "", "python3 _PyEval_EvalFrameDefault one");
}

TEST(a_program_with_the_interpreter_inside_keeps_its_own_frames)
{
    assert_merges("app api helper loop helper api loop app one", "AB", "app a b app one");
}

TEST(a_loop_without_a_name_still_gets_its_frames)
{
    assert_merges("python one python two", "AbC", "a b one c two");
    assert_merges("python loop one python two python loop", "ABC", "a one b two c");
    assert_merges("python loop one python two python loop", "AB", "a one two b");
    assert_merges("python loop python one python loop two", "ABC", "a b one c two");
}

TEST(a_cut_walk_says_where_frames_are_missing)
{
    uint32_t native = WIRE_STACK_NATIVE_TRUNCATED, python = WIRE_STACK_PYTHON_TRUNCATED;
    assert_path(add_stack("libc app", "", native, 0), "[truncated] libc.so app");
    assert_path(add_stack("one loop two", "AbC", native, 0), "a b [truncated] one c two");
    assert_path(add_stack("loop one loop two", "bc", python, 0), "[truncated] one b c two");
    assert_merges("app nowhere one", "", "app [unknown code] one");
}

TEST(a_worker_goes_under_its_caller)
{
    uint32_t worker = add_stack("libc one loop two", "C", 0, add_stack("", "Ab", 0, 0));
    assert_path(worker, "a? b? one c two");
    assert_int_equal(stacks_find(stacks, worker).caller_tid, CALLER_TID);

    assert_path(add_stack("one", "", WIRE_STACK_CALLER_UNKNOWN, 0), "[caller unknown] one");
    uint32_t orphan = add_stack("one", "", 0, last_id + 100);
    assert_path(orphan, "[caller unknown] one");
    assert_int_equal(stacks_find(stacks, orphan).caller_tid, 0);
}

TEST(a_module_replaces_the_one_at_its_address)
{
    uint32_t before = add_stack("one", "", 0, 0);
    assert_int_equal(last_frame(stacks_find(stacks, before).path)->offset, 0x10);
    uint64_t start = address_of("one") - 1;
    assert_true(add_module("new", start, start + 1, 0));
    assert_merges("one", "", "new");
    assert_path(before, "one");
}

TEST(records_that_make_no_sense_are_refused)
{
    const struct wire_header header = {.size = sizeof(struct wire_stack)};
    assert_false(stacks_add(stacks, &(struct wire_stack){header, .id = 0}));
    assert_false(stacks_add(stacks, &(struct wire_stack){header, .id = UINT32_MAX}));
    assert_false(stacks_add(stacks, &(struct wire_stack){header, .id = 1, .native_count = 1}));
    assert_false(stacks_add(stacks, &(struct wire_stack){header, .id = 1, .python_count = ~0U}));
    assert_false(add_module("empty", 5, 5, 0));
    assert_int_equal(stacks_find(stacks, 1).path, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(both_ends_are_trimmed),
        CASE(python_frames_replace_the_interpreters),
        CASE(a_program_with_the_interpreter_inside_keeps_its_own_frames),
        CASE(a_loop_without_a_name_still_gets_its_frames),
        CASE(a_cut_walk_says_where_frames_are_missing),
        CASE(a_worker_goes_under_its_caller),
        CASE(a_module_replaces_the_one_at_its_address),
        CASE(records_that_make_no_sense_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
