/* From the agent's copier to the printer, on a table of an imaginary API. */
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/arguments/copier.h"
#include "agent/arguments/signature.h"
#include "agent/define.h"
#include "analysis/arguments.h"
#include "base/alloc.h"
#include "unit/unit.h"

struct link {
    uint32_t tag;
    const struct link *next;
    float weight;
};

/* Like Level Zero's, it holds pointers to the arguments. */
struct parameters {
    const struct link *const *chain;
    uint32_t *const *count;
    int16_t *const *items;
};

enum {
    ADDRESS,
    NUMBER,
    SHORT,
    REAL,
    LINK,
    ANY_LINK,
    CHAIN,
    COUNT,
    RUN,
    ITEMS,
    PARAMETERS,
};

static const char names[] = "\0next\0weight\0chain\0count\0items";

static const struct api_member members[] = {
    {offsetof(struct link, next), 1, CHAIN, PASSING_IN},
    {offsetof(struct link, weight), 6, REAL, PASSING_IN},
    {7, 0, LINK, PASSING_IN},
    {offsetof(struct parameters, chain), 13, CHAIN, PASSING_IN},
    {offsetof(struct parameters, count), 19, COUNT, PASSING_IN_OUT},
    {offsetof(struct parameters, items), 25, ITEMS, PASSING_OUT},
};

static const struct api_type types[] = {
    [ADDRESS] = {.kind = TYPE_ADDRESS, .size = 8},
    [NUMBER] = {.kind = TYPE_UNSIGNED, .size = 4},
    [SHORT] = {.kind = TYPE_SIGNED, .size = 2},
    [REAL] = {.kind = TYPE_REAL, .size = 4},
    [LINK] = {.kind = TYPE_STRUCT, .size = sizeof(struct link), .member_count = 2},
    [ANY_LINK] = {.kind = TYPE_UNION, .first_member = 2, .member_count = 1, .element = NUMBER},
    [CHAIN] = {.kind = TYPE_POINTER, .size = 8, .element = ANY_LINK},
    [COUNT] = {.kind = TYPE_POINTER, .size = 8, .element = NUMBER},
    [RUN] = {.kind = TYPE_ARRAY,
             .element = SHORT,
             .lengths = {{offsetof(struct parameters, count), 4, 2}}},
    [ITEMS] = {.kind = TYPE_POINTER, .size = 8, .element = RUN},
    [PARAMETERS] = {.kind = TYPE_STRUCT, .first_member = 3, .member_count = 3},
};

static const struct api_function function = {.name = 1, .parameters = PARAMETERS};
static _Atomic uint32_t signature_ids[1];
static const struct api_table table = {.types = types,
                                       .members = members,
                                       .names = names,
                                       .functions = &function,
                                       .is_indirect = true,
                                       .signature_ids = signature_ids};

static struct definitions *definitions;

uint32_t define_text(const char *text, size_t length)
{
    return definitions_add_text(definitions, text, length);
}

void agent_count_loss(enum loss_cause cause, uint64_t count)
{
    fail_msg("%lu records lost for cause %d", count, cause);
}

struct copied_call {
    struct trace_call call;
    uint8_t inputs[ARGUMENTS_MAX_SIZE], outputs[ARGUMENTS_MAX_SIZE];
};

static struct bytes keep(uint8_t *room, struct call_bytes bytes)
{
    return (struct bytes){memcpy(room, bytes.data, bytes.size), bytes.size};
}

/* The call has room for three items, and writes two. */
static void copy_call(const struct link *chain, bool succeeds, struct copied_call *copied)
{
    uint32_t count = 3, *count_pointer = &count;
    int16_t items[] = {-5, 6, 7}, *item_pointer = items;
    struct parameters parameters = {&chain, &count_pointer, &item_pointer};
    struct api_call call = {&table, &function, &parameters, NULL};
    AUTO_FREE struct copier *copier = copier_create();
    copied->call = (struct trace_call){.signature = signature_id(&table, &function)};
    copied->call.inputs = keep(copied->inputs, copier_inputs(copier, &call));
    count = 2;
    copied->call.outputs = keep(copied->outputs, copier_outputs(copier, &call, succeeds));
}

static char *print(const struct trace_call *call, enum arguments_format format)
{
    struct buffer out = {0};
    struct arguments_printer *printer = arguments_printer_create();
    arguments_append(printer, definitions, call, format, &out);
    arguments_append_returned(printer, definitions, call, format, &out);
    arguments_printer_destroy(printer);
    return buffer_release(&out);
}

static void assert_prints(const struct trace_call *call, enum arguments_format format,
                          const char *expected)
{
    AUTO_FREE char *text = print(call, format);
    assert_string_equal(text, expected);
}

static const struct link unknown_link = {.tag = 9};
static const struct link known_link = {.tag = 7, .next = &unknown_link, .weight = 0.1F};

TEST(a_chain_and_a_count_that_is_read_and_written)
{
    struct copied_call copied;
    copy_call(&known_link, true, &copied);
    assert_prints(&copied.call, ARGUMENTS_TEXT,
                  "chain={next=9, weight=0.1}, *count=3->2, *items=[-5, 6]");
    assert_prints(&copied.call, ARGUMENTS_JSON,
                  "{\"chain\":{\"next\":9,\"weight\":0.1},\"count\":{\"in\":3,\"out\":2},"
                  "\"items\":[-5,6]}");
}

TEST(a_call_that_failed_or_has_not_returned_shows_no_outputs)
{
    const char *expected = "{\"chain\":null,\"count\":{\"in\":3,\"out\":null},\"items\":null}";
    struct copied_call copied;
    copy_call(NULL, false, &copied);
    assert_prints(&copied.call, ARGUMENTS_JSON, expected);
    copied.call.outputs.size = 0;
    assert_prints(&copied.call, ARGUMENTS_JSON, expected);
}

TEST(a_chain_that_loops_is_cut_and_the_rest_is_kept)
{
    struct link loop = {.tag = 7, .next = &loop};
    struct copied_call copied;
    copy_call(&loop, true, &copied);
    AUTO_FREE char *text = print(&copied.call, ARGUMENTS_TEXT);
    assert_non_null(strstr(text, " <cut>"));
    assert_non_null(strstr(text, "}, *count=3->2, *items=[-5, 6]"));
}

/* Brackets pair up outside strings, and no value is missing. */
static void assert_well_formed(const char *json)
{
    char closers[4 * ARGUMENTS_MAX_DEPTH];
    size_t depth = 0;
    for (const char *at = json; *at; at++) {
        if (*at == '"') {
            for (at++; *at != '"'; at += 1 + (*at == '\\'))
                assert_true((unsigned char)*at >= ' ');
        } else if (*at == '{' || *at == '[') {
            assert_true(depth < sizeof(closers));
            closers[depth++] = *at == '{' ? '}' : ']';
        } else if (*at == '}' || *at == ']') {
            assert_true(depth > 0 && closers[--depth] == *at);
        } else if (*at == ':' || *at == ',') {
            assert_null(strchr(",]}", at[1]));
        }
    }
    assert_int_equal(depth, 0);
}

static void damage(uint8_t *bytes, size_t *size, uint64_t *seed)
{
    for (uint64_t left = next_random(seed) % 3; left--;) {
        uint64_t value = next_random(seed);
        bytes[next_random(seed) % *size] =
            (uint8_t)(value % 4 ? value / 4 % TYPE_KIND_COUNT : value / 4);
    }
    if (next_random(seed) % 8 == 0)
        *size = 1 + next_random(seed) % *size;
}

TEST(damaged_signatures_and_values_print_safely)
{
    struct copied_call whole, copied;
    copy_call(&known_link, true, &whole);
    uint64_t seed = 1;
    size_t printed = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t signature[256];
        size_t size = definitions_string_length(definitions, whole.call.signature);
        memcpy(signature, definitions_string(definitions, whole.call.signature), size);
        copied = whole;
        copied.call.inputs.data = copied.inputs;
        copied.call.outputs.data = copied.outputs;
        damage(signature, &size, &seed);
        damage(copied.inputs, &copied.call.inputs.size, &seed);
        damage(copied.outputs, &copied.call.outputs.size, &seed);
        copied.call.signature = define_text((const char *)signature, size);

        AUTO_FREE char *json = print(&copied.call, ARGUMENTS_JSON);
        AUTO_FREE char *text = print(&copied.call, ARGUMENTS_TEXT);
        assert_well_formed(json);
        for (const char *at = text; *at; at++)
            assert_true((unsigned char)*at >= ' ');
        printed += *json != '\0';
    }
    assert_true(printed > 5000);
}

TEST(types_that_multiply_without_reading_give_bounded_output)
{
    /* Each struct has the next one twice, and the last is empty. */
    AUTO_BUFFER struct buffer signature = {0};
    for (uint8_t next = 1; next < (uint8_t)ARGUMENTS_MAX_DEPTH; next++) {
        const uint8_t type[] = {TYPE_STRUCT, 2, 'a', 0, PASSING_IN, next, 'b', 0, PASSING_IN, next};
        buffer_append(&signature, type, sizeof(type));
    }
    buffer_append(&signature, (const uint8_t[]){TYPE_STRUCT, 0}, 2);
    struct trace_call call = {.signature = define_text(buffer_text(&signature), signature.size)};
    assert_prints(&call, ARGUMENTS_TEXT, "a=?, b=?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_and_a_count_that_is_read_and_written),
        cmocka_unit_test(a_call_that_failed_or_has_not_returned_shows_no_outputs),
        cmocka_unit_test(a_chain_that_loops_is_cut_and_the_rest_is_kept),
        cmocka_unit_test(damaged_signatures_and_values_print_safely),
        cmocka_unit_test(types_that_multiply_without_reading_give_bounded_output),
    };
    definitions = definitions_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    definitions_destroy(definitions);
    return failures;
}
