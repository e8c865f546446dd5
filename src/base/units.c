#include "base/units.h"

#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

#define DIGITS "0123456789"

struct unit {
    const char *suffix;
    uint64_t scale;
};

static bool parse_digits(const char *digits, size_t length, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < length; i++) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digits[i] - '0', value))
            return false;
    }
    return true;
}

/* 0.DIGITS times `scale`, rounded down. Integers, because a double would lose nanoseconds. */
static uint64_t scale_fraction(const char *digits, size_t length, uint64_t scale)
{
    uint64_t value = 0;
    while (length--)
        value = (value + (uint64_t)(digits[length] - '0') * scale) / 10;
    return value;
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *value)
{
    size_t whole_length = strspn(text, DIGITS);
    const char *fraction = text + whole_length + (text[whole_length] == '.');
    size_t fraction_length = strspn(fraction, DIGITS);

    const struct unit *unit = units;
    while (unit->suffix && strcasecmp(unit->suffix, fraction + fraction_length) != 0)
        unit++;
    if (!unit->suffix || whole_length + fraction_length == 0)
        return false;

    return parse_digits(text, whole_length, value) &&
           !__builtin_mul_overflow(*value, unit->scale, value) &&
           !__builtin_add_overflow(*value, scale_fraction(fraction, fraction_length, unit->scale),
                                   value);
}

bool units_parse_count(const char *text, uint64_t *count)
{
    size_t length = strspn(text, DIGITS);
    return length && !text[length] && parse_digits(text, length, count);
}

bool units_parse_time(const char *text, uint64_t *ns)
{
    static const struct unit units[] = {
        {"ns", 1},
        {"us", NS_PER_US},
        {"µs", NS_PER_US},
        {"ms", NS_PER_MS},
        {"s", NS_PER_S},
        {"", NS_PER_S},
        {"m", 60 * NS_PER_S},
        {"min", 60 * NS_PER_S},
        {"h", 3600 * NS_PER_S},
        {NULL, 0},
    };
    return parse_quantity(text, units, ns);
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},
        {"B", 1},
        {"K", 1 << 10},
        {"KB", 1 << 10},
        {"KiB", 1 << 10},
        {"M", 1 << 20},
        {"MB", 1 << 20},
        {"MiB", 1 << 20},
        {"G", 1 << 30},
        {"GB", 1 << 30},
        {"GiB", 1 << 30},
        {"T", 1ULL << 40},
        {"TB", 1ULL << 40},
        {"TiB", 1ULL << 40},
        {NULL, 0},
    };
    return parse_quantity(text, units, bytes);
}

bool units_parse_switch(const char *text, bool *is_on)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *is_on = i % 2;
            return true;
        }
    }
    return false;
}
