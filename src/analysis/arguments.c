#include "analysis/arguments.h"

#include <stdlib.h>

#include "analysis/values.h"
#include "base/map.h"
#include "symbols/kernel_name.h"

enum {
    /* Far more than anything that the agent copies prints as. */
    MAX_PRINTED = 1 << 20,
};

struct arguments_printer {
    /* Both by a string's id: a struct signature, and a demangled name. */
    struct map signatures, kernels;
    /* Where a value goes that is read and not shown. */
    struct buffer unseen;
};

/* One call's values, which its parameters take in turn. */
struct reading {
    struct value_printer values;
    struct cursor inputs, outputs;
    bool has_lines;
};

struct arguments_printer *arguments_printer_create(void)
{
    return xcalloc(1, sizeof(struct arguments_printer));
}

void arguments_printer_destroy(struct arguments_printer *printer)
{
    if (!printer)
        return;
    const struct map_entry *entry;
    for (size_t position = 0; (entry = map_next(&printer->signatures, &position));)
        signature_destroy(map_pointer_of(entry->value));
    map_deinit(&printer->signatures);
    map_deinit_freeing(&printer->kernels);
    buffer_deinit(&printer->unseen);
    free(printer);
}

static const struct signature *signature_of(struct arguments_printer *printer,
                                            const struct definitions *definitions, uint32_t id)
{
    struct signature *signature = map_pointer_of(map_get(&printer->signatures, id));
    const char *bytes = signature ? NULL : definitions_string(definitions, id);
    if (bytes && (signature = signature_parse(bytes, definitions_string_length(definitions, id))))
        map_put(&printer->signatures, id, map_value_of(signature));
    return signature;
}

static const char *kernel_of(struct arguments_printer *printer,
                             const struct definitions *definitions, uint32_t id)
{
    char *name = map_pointer_of(map_get(&printer->kernels, id));
    const char *symbol = name ? NULL : definitions_string(definitions, id);
    if (symbol) {
        name = kernel_name(symbol, DEMANGLE_NAME);
        map_put(&printer->kernels, id, map_value_of(name));
    }
    return name;
}

static bool begin_reading(struct arguments_printer *printer, const struct definitions *definitions,
                          const struct trace_call *call, enum arguments_format format,
                          struct reading *reading)
{
    const struct signature *signature = signature_of(printer, definitions, call->signature);
    if (!signature)
        return false;
    *reading = (struct reading){
        .values = {.signature = signature,
                   .is_json = format == ARGUMENTS_JSON,
                   .kernel = kernel_of(printer, definitions, call->kernel)},
        .inputs = cursor_over(call->inputs.data, call->inputs.size),
        .outputs = cursor_over(call->outputs.data, call->outputs.size),
        .has_lines = format == ARGUMENTS_LINES,
    };
    return true;
}

static void print_into(struct value_printer *values, struct buffer *out)
{
    values->out = out;
    values->size_limit = out->size + MAX_PRINTED;
}

/* A call that has not returned has no outputs at all. */
static enum target_state next_state(struct cursor outputs)
{
    return cursor_u8(&outputs);
}

static void print_output(struct reading *reading, const struct signature_member *parameter,
                         uint32_t type)
{
    struct value_printer *values = &reading->values;
    uint64_t address = cursor_uleb(&reading->inputs);
    enum target_state state = next_state(reading->outputs);
    value_print_either(values, state == TARGET_FOLLOWS ? "*" : "", "");
    value_print_name(values, parameter->name);
    if (state != TARGET_ABSENT) {
        value_print_target(values, type, address, &reading->outputs);
        return;
    }
    cursor_u8(&reading->outputs);
    if (values->is_json || reading->inputs.failed)
        value_print_unknown(values);
    else
        value_print_address(values, address);
}

static void print_in_and_out(struct reading *reading, const struct signature_member *parameter,
                             uint32_t type)
{
    struct value_printer *values = &reading->values;
    uint64_t address = cursor_uleb(&reading->inputs);
    value_print_either(values, next_state(reading->inputs) == TARGET_FOLLOWS ? "*" : "", "");
    value_print_name(values, parameter->name);
    value_print_either(values, "", "{\"in\":");
    value_print_target(values, type, address, &reading->inputs);
    if (next_state(reading->outputs) == TARGET_ABSENT) {
        cursor_u8(&reading->outputs);
        value_print_either(values, "", ",\"out\":null}");
        return;
    }
    value_print_either(values, "->", ",\"out\":");
    value_print_target(values, type, address, &reading->outputs);
    value_print_either(values, "", "}");
}

/* Returns the member that stands for the return value, which is the last, or NULL. */
static const struct signature_member *print_parameters(struct reading *reading, struct buffer *out)
{
    struct value_printer *values = &reading->values;
    const struct signature_type *types = values->signature->types.items;
    const struct signature_member *parameter = signature_members(values->signature, &types[0]);
    print_into(values, out);
    for (size_t i = 0; i < types[0].member_count; i++, parameter++) {
        if (parameter->passing == PASSING_RETURNED)
            return parameter;
        if (i && reading->has_lines)
            buffer_append_byte(out, '\n');
        else
            value_print_comma(values, i);
        if (parameter->passing == PASSING_IN) {
            value_print_name(values, parameter->name);
            value_print(values, parameter->type, &reading->inputs);
        } else if (parameter->passing == PASSING_IN_OUT) {
            print_in_and_out(reading, parameter, types[parameter->type].element);
        } else {
            print_output(reading, parameter, types[parameter->type].element);
        }
    }
    return NULL;
}

bool arguments_append(struct arguments_printer *printer, const struct definitions *definitions,
                      const struct trace_call *call, enum arguments_format format,
                      struct buffer *out)
{
    struct reading reading;
    if (!begin_reading(printer, definitions, call, format, &reading))
        return false;
    buffer_append_text(out, format == ARGUMENTS_JSON ? "{" : "");
    print_parameters(&reading, out);
    buffer_append_text(out, format == ARGUMENTS_JSON ? "}" : "");
    return true;
}

static bool returns_value(const struct signature *signature)
{
    const struct signature_type *parameters = &signature->types.items[0];
    size_t count = parameters->member_count;
    return count && signature_members(signature, parameters)[count - 1].passing == PASSING_RETURNED;
}

bool arguments_append_returned(struct arguments_printer *printer,
                               const struct definitions *definitions, const struct trace_call *call,
                               enum arguments_format format, struct buffer *out)
{
    struct reading reading;
    if (!begin_reading(printer, definitions, call, format, &reading) ||
        !returns_value(reading.values.signature))
        return false;
    printer->unseen.size = 0;
    const struct signature_member *returned = print_parameters(&reading, &printer->unseen);
    if (!returned || cursor_u8(&reading.outputs) != TARGET_FOLLOWS)
        return false;
    print_into(&reading.values, out);
    value_print(&reading.values, returned->type, &reading.outputs);
    return true;
}
