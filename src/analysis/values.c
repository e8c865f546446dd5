#include "analysis/values.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "trace/format.h"

static void print(struct value_printer *printer, const char *text)
{
    buffer_append_text(printer->out, text);
}

/* Around what is a bare word in text and a string in JSON. */
static void print_quote(struct value_printer *printer)
{
    if (printer->is_json)
        buffer_append_byte(printer->out, '"');
}

/* printf() would be most of the cost of a line. */
static inline void print_digits(struct value_printer *printer, uint64_t value, unsigned base)
{
    char digits[20], *first = digits + sizeof(digits);
    do
        *--first = "0123456789abcdef"[value % base];
    while (value /= base);
    buffer_append(printer->out, first, (size_t)(digits + sizeof(digits) - first));
}

static void print_hex(struct value_printer *printer, uint64_t value)
{
    print(printer, "0x");
    print_digits(printer, value, 16);
}

static void print_signed(struct value_printer *printer, int64_t value)
{
    if (value < 0)
        print(printer, "-");
    print_digits(printer, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

void value_print_unknown(struct value_printer *printer)
{
    value_print_either(printer, "?", "null");
}

void value_print_name(struct value_printer *printer, const char *name)
{
    print_quote(printer);
    print(printer, name);
    value_print_either(printer, "=", "\":");
}

void value_print_address(struct value_printer *printer, uint64_t address)
{
    if (!address) {
        value_print_either(printer, "NULL", "null");
        return;
    }
    print_quote(printer);
    print_hex(printer, address);
    print_quote(printer);
}

static void print_kernel(struct value_printer *printer, uint64_t handle)
{
    bool has_name = handle && printer->kernel;
    if (has_name)
        value_print_either(printer, "", "{\"handle\":");
    value_print_address(printer, handle);
    if (!has_name)
        return;
    value_print_either(printer, " <", ",\"name\":");
    if (printer->is_json)
        escape_json(printer->out, printer->kernel);
    else
        escape_printable(printer->out, printer->kernel, false);
    value_print_either(printer, ">", "}");
}

/* With the fewest digits that read back as the same float or double. */
static void print_real(struct value_printer *printer, uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof(value));
    if (!isfinite(value)) {
        buffer_printf(printer->out, printer->is_json ? "\"%g\"" : "%g", value);
        return;
    }
    bool is_float = fabs(value) <= FLT_MAX && (float)value == value;
    size_t start = printer->out->size;
    for (int digits = 6; digits <= 17; digits++) {
        printer->out->size = start;
        buffer_printf(printer->out, "%.*g", digits, value);
        const char *text = buffer_text(printer->out) + start;
        if (is_float ? strtof(text, NULL) == value : strtod(text, NULL) == value)
            return;
    }
}

static const struct signature_member *find_value(const struct value_printer *printer,
                                                 const struct signature_type *type, int64_t value)
{
    const struct signature_member *members = signature_members(printer->signature, type);
    for (size_t i = 0; i < type->member_count; i++) {
        if (members[i].value == value)
            return &members[i];
    }
    return NULL;
}

static void print_word(struct value_printer *printer, const char *word)
{
    print_quote(printer);
    print(printer, word);
    print_quote(printer);
}

static void print_enum(struct value_printer *printer, const struct signature_type *type,
                       int64_t value)
{
    const struct signature_member *constant = find_value(printer, type, value);
    if (constant)
        print_word(printer, constant->name);
    else
        print_signed(printer, value);
}

static void print_flags(struct value_printer *printer, const struct signature_type *type,
                        uint64_t value)
{
    const struct signature_member *whole = find_value(printer, type, (int64_t)value);
    if (whole || !value) {
        print_word(printer, whole ? whole->name : "0");
        return;
    }
    print_quote(printer);
    const struct signature_member *members = signature_members(printer->signature, type);
    for (size_t i = 0; i < type->member_count; i++) {
        uint64_t bits = (uint64_t)members[i].value;
        if (!bits || (value & bits) != bits)
            continue;
        value &= ~bits;
        print(printer, members[i].name);
        print(printer, value ? "|" : "");
    }
    if (value)
        print_hex(printer, value);
    print_quote(printer);
}

static void print_number(struct value_printer *printer, const struct signature_type *type,
                         uint64_t value)
{
    switch (type->kind) {
    case TYPE_SIGNED:
        print_signed(printer, (int64_t)unzigzag(value));
        break;
    case TYPE_REAL:
        print_real(printer, value);
        break;
    case TYPE_ADDRESS:
        value_print_address(printer, value);
        break;
    case TYPE_KERNEL:
        print_kernel(printer, value);
        break;
    case TYPE_ENUM:
        print_enum(printer, type, (int64_t)unzigzag(value));
        break;
    case TYPE_FLAGS:
        print_flags(printer, type, value);
        break;
    default:
        print_digits(printer, value, 10);
    }
}

static void print_quoted(struct value_printer *printer, const char *text)
{
    AUTO_BUFFER struct buffer doubled = {0};
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buffer_append_byte(&doubled, '\\');
        buffer_append_byte(&doubled, (uint8_t)*text);
    }
    print(printer, "\"");
    escape_printable(printer->out, buffer_text(&doubled), false);
    print(printer, "\"");
}

static void print_text(struct value_printer *printer, struct cursor *bytes)
{
    uint64_t length = cursor_uleb(bytes);
    const char *cut = length & 1 ? "..." : "";
    const uint8_t *data = cursor_take(bytes, length >> 1);
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, data, data ? length >> 1 : 0);
    if (printer->is_json) {
        buffer_append_text(&text, cut);
        escape_json(printer->out, buffer_text(&text));
    } else {
        print_quoted(printer, buffer_text(&text));
        print(printer, cut);
    }
}

/* In memory order, so that they are not taken for a number. */
static void print_bytes(struct value_printer *printer, struct cursor *bytes)
{
    uint64_t length = cursor_uleb(bytes);
    const uint8_t *data = cursor_take(bytes, length >> 1);
    value_print_either(printer, "<", "\"");
    for (size_t i = 0; data && i < length >> 1; i++) {
        print(printer, i ? " " : "");
        print_digits(printer, data[i] >> 4, 16);
        print_digits(printer, data[i] & 0xf, 16);
    }
    print(printer, length & 1 ? " ..." : "");
    value_print_either(printer, ">", "\"");
}

static void print_struct(struct value_printer *printer, const struct signature_type *type,
                         struct cursor *bytes)
{
    const struct signature_member *members = signature_members(printer->signature, type);
    print(printer, "{");
    for (size_t i = 0; i < type->member_count && !bytes->failed; i++) {
        value_print_comma(printer, i);
        value_print_name(printer, members[i].name);
        value_print(printer, members[i].type, bytes);
    }
    print(printer, "}");
}

static void print_union(struct value_printer *printer, const struct signature_type *type,
                        struct cursor *bytes)
{
    uint64_t choice = cursor_uleb(bytes);
    if (choice == 0 || choice > type->member_count) {
        if (choice)
            cursor_fail(bytes);
        value_print(printer, type->element, bytes);
        return;
    }
    const struct signature_member *member =
        &signature_members(printer->signature, type)[choice - 1];
    if (*member->name) {
        print(printer, "{");
        value_print_name(printer, member->name);
    }
    value_print(printer, member->type, bytes);
    print(printer, *member->name ? "}" : "");
}

static void print_array(struct value_printer *printer, const struct signature_type *type,
                        struct cursor *bytes)
{
    uint64_t length = cursor_uleb(bytes);
    print(printer, "[");
    for (size_t i = 0; i < length >> 1 && !bytes->failed; i++) {
        value_print_comma(printer, i);
        value_print(printer, type->element, bytes);
    }
    if (length & 1) {
        value_print_comma(printer, length >> 1);
        print_word(printer, "...");
    }
    print(printer, "]");
}

static void print_properties(struct value_printer *printer, const struct signature_type *type,
                             struct cursor *bytes)
{
    uint64_t length = cursor_uleb(bytes);
    print(printer, "{");
    for (size_t i = 0; i < length >> 1 && !bytes->failed; i++) {
        uint64_t key = unzigzag(cursor_uleb(bytes));
        const struct signature_member *known = find_value(printer, type, (int64_t)key);
        char number[sizeof("0x") + 16];
        snprintf(number, sizeof(number), "0x%" PRIx64, key);
        value_print_comma(printer, i);
        value_print_name(printer, known ? known->name : number);
        value_print(printer, known ? known->type : type->element, bytes);
    }
    if (length & 1) {
        value_print_comma(printer, length >> 1);
        value_print_either(printer, "...", "\"...\":null");
    }
    print(printer, "}");
}

void value_print_target(struct value_printer *printer, uint32_t type, uint64_t address,
                        struct cursor *bytes)
{
    uint64_t state = cursor_uleb(bytes);
    if (bytes->failed || state > TARGET_CUT) {
        cursor_fail(bytes);
        value_print_unknown(printer);
    } else if (state == TARGET_FOLLOWS) {
        value_print(printer, type, bytes);
    } else if (state == TARGET_ABSENT) {
        value_print_address(printer, address);
    } else {
        bool is_cut = state == TARGET_CUT;
        value_print_either(printer, "", is_cut ? "{\"cut\":" : "{\"unreadable\":");
        value_print_address(printer, address);
        value_print_either(printer, is_cut ? " <cut>" : " <unreadable>", "}");
    }
}

static void print_kind(struct value_printer *printer, const struct signature_type *type,
                       struct cursor *bytes)
{
    switch (type->kind) {
    case TYPE_STRUCT:
        print_struct(printer, type, bytes);
        break;
    case TYPE_UNION:
        print_union(printer, type, bytes);
        break;
    case TYPE_POINTER:
        value_print_target(printer, type->element, cursor_uleb(bytes), bytes);
        break;
    case TYPE_ARRAY:
    case TYPE_LIST:
        print_array(printer, type, bytes);
        break;
    case TYPE_PROPERTIES:
        print_properties(printer, type, bytes);
        break;
    case TYPE_TEXT:
        print_text(printer, bytes);
        break;
    case TYPE_BYTES:
        print_bytes(printer, bytes);
        break;
    default:
        print_number(printer, type, cursor_uleb(bytes));
    }
}

void value_print(struct value_printer *printer, uint32_t type, struct cursor *bytes)
{
    size_t start = printer->out->size;
    if (printer->depth > ARGUMENTS_MAX_DEPTH || start > printer->size_limit) {
        cursor_fail(bytes);
    } else {
        printer->depth++;
        print_kind(printer, &printer->signature->types.items[type], bytes);
        printer->depth--;
    }
    if (bytes->failed) {
        printer->out->size = start;
        value_print_unknown(printer);
    }
}
