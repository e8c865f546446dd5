#include "unit/unit.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "cli/options.h"

struct request {
    bool verbose;
    const char *name;
    int color;
    uint64_t top, delay, size;
};

static const struct option_spec options[] = {
    OPTION("verbose", OPTION_SWITCH, struct request, verbose, .letter = 'v', .has_variable = true),
    OPTION("name", OPTION_TEXT, struct request, name, .letter = 'n', .value = "NAME"),
    OPTION("color", OPTION_CHOICE, struct request, color, .value = "red|green|blue"),
    OPTION("top", OPTION_COUNT, struct request, top, .value = "N"),
    OPTION("delay", OPTION_TIME, struct request, delay, .value = "T"),
    OPTION("ring-size", OPTION_SIZE, struct request, size, .value = "SIZE", .has_variable = true),
    {0},
};

static const struct usage usage = {.options = options};

static struct request parse(char **argv, struct operands *operands)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    struct request request = {.top = 7};
    assert_ok(options_parse(&usage, argc, argv, &request, operands));
    return request;
}

TEST(options_and_operands_mix)
{
    char *argv[] = {"demo", "a",           "-vnx", "-",     "--color",
                    "blue", "--delay=2ms", "--",   "--top", NULL};
    struct operands operands;
    struct request request = parse(argv, &operands);
    assert_true(request.verbose);
    assert_string_equal(request.name, "x");
    assert_int_equal(request.color, 2);
    assert_int_equal(request.delay, 2000000);
    assert_int_equal(request.top, 7);
    assert_true(operands_have_flag(&operands, "verbose"));
    assert_true(operands_have_flag(&operands, "delay"));
    assert_false(operands_have_flag(&operands, "top"));
    assert_int_equal(operands.count, 3);
    assert_string_equal(operands.words[1], "-");
    assert_string_equal(operands.words[2], "--top");
    assert_null(operands.words[3]);
}

TEST(variables_serve_only_where_the_table_says_and_no_flag_does)
{
    setenv("KERNPATH_RING_SIZE", "4K", 1);
    setenv("KERNPATH_VERBOSE", "1", 1);
    setenv("KERNPATH_TOP", "1", 1);
    struct operands operands;
    struct request request = parse((char *[]){"demo", "--verbose=no", NULL}, &operands);
    assert_int_equal(request.size, 4096);
    assert_false(request.verbose);
    assert_int_equal(request.top, 7);
}

TEST(values_format_as_they_parse)
{
    struct request request = {true, "x", 1, 5, 1500, 64};
    const char *expected[] = {"1", "x", "green", "5", "1500ns", "64"};
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
        AUTO_FREE char *text = option_format(&options[i], &request);
        assert_string_equal(text, expected[i]);
    }
}

static const char *nearest(const char *word)
{
    struct suggestion suggestion = {.word = word};
    for (const struct option_spec *option = options; option->name; option++)
        suggestion_consider(&suggestion, option->name);
    return suggestion.nearest;
}

TEST(suggestions_are_near_or_absent)
{
    assert_string_equal(nearest("tpo"), "top");
    assert_string_equal(nearest("colour"), "color");
    assert_string_equal(nearest("ring"), "ring-size");
    assert_null(nearest("frobnicate"));
    assert_null(nearest(""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_and_operands_mix),
        cmocka_unit_test(variables_serve_only_where_the_table_says_and_no_flag_does),
        cmocka_unit_test(values_format_as_they_parse),
        cmocka_unit_test(suggestions_are_near_or_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
