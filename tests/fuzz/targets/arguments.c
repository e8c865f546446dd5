/* A call's stored arguments: the sizes of its signature and inputs, those two, and its outputs. */
#include "fuzz.h"

#include "analysis/arguments.h"
#include "base/signature.h"

static struct bytes bytes_of(struct cursor cursor)
{
    return (struct bytes){cursor.position, cursor_left(&cursor)};
}

static void run(struct cursor input)
{
    size_t signature_size = cursor_u8(&input), input_size = cursor_u8(&input);
    CLEANUP(fuzz_free_copy) struct cursor signature = fuzz_take_copy(&input, signature_size);
    CLEANUP(fuzz_free_copy) struct cursor inputs = fuzz_take_copy(&input, input_size);
    struct definitions *definitions = definitions_create();
    struct trace_call call = {
        .signature = definitions_add_text(definitions, (const char *)signature.position,
                                          cursor_left(&signature)),
        .kernel = definitions_add_string(definitions, "_Z4stepv"),
        .inputs = bytes_of(inputs),
        .outputs = bytes_of(input),
    };
    struct arguments_printer *printer = arguments_printer_create();
    for (enum arguments_format format = ARGUMENTS_TEXT; format <= ARGUMENTS_LINES; format++) {
        AUTO_BUFFER struct buffer list = {0};
        AUTO_BUFFER struct buffer returned = {0};
        if (arguments_append(printer, definitions, &call, format, &list) &&
            format == ARGUMENTS_JSON)
            fuzz_require_json(list.data, list.size);
        if (arguments_append_returned(printer, definitions, &call, format, &returned) &&
            format == ARGUMENTS_JSON)
            fuzz_require_json(returned.data, returned.size);
        fuzz_require_printable(list.data, list.size);
        fuzz_require_printable(returned.data, returned.size);
    }
    arguments_printer_destroy(printer);
    definitions_destroy(definitions);
}

/* A function with two parameters of one kind: one in, and a pointer to one that is passed so. */
static void add_seed(enum type_kind kind, enum passing passing)
{
    const uint8_t start[] = {TYPE_STRUCT, 2, 'a',          0, PASSING_IN, 2, 'b', 0,
                             passing,     1, TYPE_POINTER, 2, 0};
    bool is_constant = kind == TYPE_ENUM || kind == TYPE_FLAGS;
    bool has_member =
        is_constant || kind == TYPE_STRUCT || kind == TYPE_UNION || kind == TYPE_PROPERTIES;
    AUTO_BUFFER struct buffer seed = {0};
    buffer_append(&seed, (uint8_t[]){0, 8}, 2);
    buffer_append(&seed, start, sizeof(start));
    buffer_append_byte(&seed, kind);
    if (type_has_element(kind))
        buffer_append_byte(&seed, 3);
    buffer_append_byte(&seed, has_member);
    if (has_member)
        buffer_append(&seed, "m", 2);
    if (has_member && kind != TYPE_UNION)
        buffer_append_byte(&seed, kind == TYPE_STRUCT ? PASSING_IN : 2);
    if (has_member && !is_constant)
        buffer_append_byte(&seed, 3);
    buffer_append(&seed, (uint8_t[]){TYPE_UNSIGNED, 0}, 2);
    seed.data[0] = (uint8_t)(seed.size - 2);
    buffer_append(&seed, (uint8_t[]){2, 1, 1, 1, 2, 1, 1, 1, 1, 2, 1, 1}, 12);
    fuzz_add_seed(seed.data, seed.size);
}

static void add_seeds(void)
{
    for (enum type_kind kind = 0; kind < TYPE_KIND_COUNT; kind++)
        add_seed(kind, kind % PASSING_COUNT);
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 15000,
                                        .largest_input = 1024};
