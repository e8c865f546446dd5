#include "agent/stack/python_code.h"

#include <stdlib.h>

#include "agent/define.h"
#include "agent/stack/python_lines.h"
#include "agent/utf8.h"
#include "base/hash.h"
#include "base/macros.h"

/* They bound the work on an object that another thread freed. */
enum {
    MAX_TEXT_LENGTH = 4096,
    MAX_LINE_TABLE_SIZE = 16 << 20,
};

/* The contents of a str or bytes object: `length` items of `width` bytes. */
struct contents {
    uintptr_t data;
    size_t length, width;
};

PEEK_SPECIALIZED struct contents text_contents(const struct python_layout *layout,
                                               struct peeker *peeker, uintptr_t member)
{
    uintptr_t text = peek_word(peeker, member);
    uint32_t state = peek_u32(peeker, text + layout->text.state) >> layout->text.kind_shift;
    size_t length = peek_word(peeker, text + layout->text.length);
    bool is_compact = state & 8, is_ascii = state & 16;
    uintptr_t data = text + (is_ascii ? layout->text.ascii_data : layout->text.compact_data);
    /* An instance of a subclass keeps its characters elsewhere. */
    if (!is_compact)
        data = peek_word(peeker, text + layout->text.compact_data);
    size_t width = MIN_OF(state & 7, sizeof(uint32_t));
    return (struct contents){data, width ? MIN_OF(length, MAX_TEXT_LENGTH) : 0, width};
}

PEEK_SPECIALIZED struct contents line_table_contents(const struct python_layout *layout,
                                                     struct peeker *peeker, uintptr_t code)
{
    uintptr_t bytes = peek_word(peeker, code + layout->code.line_table);
    size_t size = peek_word(peeker, bytes + layout->object.size);
    return (struct contents){bytes + layout->object.bytes_data, MIN_OF(size, MAX_LINE_TABLE_SIZE),
                             1};
}

/* One multiplication for 16 bytes, where hash_bytes() takes two in a row. */
PEEK_SPECIALIZED uint64_t hash_pair(struct peeker *peeker, uintptr_t address, uint64_t salt)
{
    unsigned __int128 product = peek_word(peeker, address) ^ salt;
    product *= peek_word(peeker, address + sizeof(uint64_t)) ^ UINT64_C(0xa0761d6478bd642f);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* This runs at every call before 3.12. The terms of a sum do not wait for each other. */
PEEK_SPECIALIZED uint64_t mix_contents(uint64_t hash, struct peeker *peeker,
                                       struct contents contents)
{
    const uint64_t step = UINT64_C(0xd6e8feb86659fd93);
    const size_t pair = 2 * sizeof(uint64_t), size = contents.length * contents.width;
    if (size < pair) {
        for (size_t i = 0; i < size; i++)
            hash = hash_mix(hash, peek_u8(peeker, contents.data + i));
        return hash_mix(hash, size);
    }
    uint64_t salt = step, sum = size + hash_pair(peeker, contents.data + size - pair, salt);
    for (size_t done = 0; done + pair < size; done += pair)
        sum += hash_pair(peeker, contents.data + done, salt += step);
    return hash_mix(hash, sum);
}

PEEK_SPECIALIZED uint64_t hash_code(const struct python_layout *layout, struct peeker *peeker,
                                    uintptr_t code)
{
    uint64_t hash = hash_mix(0, peek_u32(peeker, code + layout->code.first_line));
    hash = mix_contents(hash, peeker, text_contents(layout, peeker, code + layout->code.name));
    hash = mix_contents(hash, peeker, text_contents(layout, peeker, code + layout->code.file));
    return mix_contents(hash, peeker, line_table_contents(layout, peeker, code));
}

uint64_t python_code_hash(const struct python_layout *layout, struct peeker *peeker, uintptr_t code)
{
    return peeker ? hash_code(layout, peeker, code) : hash_code(layout, NULL, code);
}

static uint32_t character_at(struct peeker *peeker, struct contents text, size_t index)
{
    uint32_t character = 0;
    peek(peeker, text.data + index * text.width, &character, text.width);
    return character;
}

static bool ends_with(struct peeker *peeker, struct contents text, const char *end)
{
    size_t length = strlen(end);
    if (length > text.length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (character_at(peeker, text, text.length - length + i) != (uint8_t)end[i])
            return false;
    return true;
}

bool python_code_is(const struct python_layout *layout, struct peeker *peeker, uintptr_t code,
                    const char *name, const char *file_end)
{
    struct contents text = text_contents(layout, peeker, code + layout->code.name);
    return text.length == strlen(name) && ends_with(peeker, text, name) &&
           ends_with(peeker, text_contents(layout, peeker, code + layout->code.file), file_end);
}

static char *put_character(char *out, uint32_t character)
{
    /* Python keeps a path's undecodable bytes as these surrogates. */
    if (character < 0xdc80 || character > 0xdcff)
        return utf8_put(out, character);
    *out = (char)character;
    return out + 1;
}

static bool define_python_text(struct peeker *peeker, struct contents text, uint32_t *id)
{
    *id = 0;
    if (!text.length)
        return true;
    char *bytes = malloc(text.length * UTF8_MAX_LENGTH);
    if (!bytes)
        return false;
    char *end = bytes;
    for (size_t i = 0; i < text.length; i++)
        end = put_character(end, character_at(peeker, text, i));
    if (!peek_failed(peeker))
        *id = define_text(bytes, (size_t)(end - bytes));
    free(bytes);
    return *id != 0;
}

static bool find_line(const struct python_layout *layout, struct peeker *peeker, uintptr_t code,
                      int32_t offset, uint32_t *line)
{
    *line = peek_u32(peeker, code + layout->code.first_line);
    if (offset < 0)
        return true;
    struct contents table = line_table_contents(layout, peeker, code);
    uint8_t *copy = malloc(table.length + 1);
    if (!copy)
        return false;
    peek(peeker, table.data, copy, table.length);
    *line = python_line_at(layout->minor, cursor_over(copy, table.length), *line, (uint32_t)offset);
    free(copy);
    return true;
}

bool python_code_describe(const struct python_layout *layout, struct peeker *peeker, uintptr_t code,
                          int32_t offset, struct wire_python_frame *frame)
{
    struct contents name = text_contents(layout, peeker, code + layout->code.name);
    struct contents file = text_contents(layout, peeker, code + layout->code.file);
    return define_python_text(peeker, name, &frame->function) &&
           define_python_text(peeker, file, &frame->file) &&
           find_line(layout, peeker, code, offset, &frame->line) && !peek_failed(peeker);
}
