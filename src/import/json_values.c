/* Looking into the trees that json_read() hands over. */
#include "import/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/buffer.h"

#define LARGEST_EXACT_DOUBLE 0x1p53

struct error *json_error(const struct json_value *value, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return error_create("at byte %" PRIu64 ": %s", value->offset, buffer_text(&text));
}

struct error *json_expect(const struct json_value *value, enum json_type type)
{
    static const char *const names[] = {"null",     "true or false", "a number",
                                        "a string", "a list",        "an object"};
    if (value->type == type)
        return NULL;
    if (!*value->key)
        return json_error(value, "expected %s, not %s", names[type], names[value->type]);
    return json_error(value, "\"%.60s\" should be %s, not %s", value->key, names[type],
                      names[value->type]);
}

const struct json_value *json_member(const struct json_value *object, const char *key)
{
    for (const struct json_value *member = object ? object->first : NULL; member;
         member = member->next)
        if (strcmp(member->key, key) == 0)
            return member->type == JSON_NULL ? NULL : member;
    return NULL;
}

static struct error *missing(const struct json_value *object, const char *key)
{
    TRY(json_expect(object, JSON_OBJECT));
    return json_error(object, "the object that starts here has no \"%s\"", key);
}

struct error *json_get(const struct json_value *object, const char *key, enum json_type type,
                       const struct json_value **member)
{
    *member = json_member(object, key);
    return *member ? json_expect(*member, type) : missing(object, key);
}

/* "12.0" and "1e3" are whole too, as long as a double holds them exactly. */
static bool parse_number(const struct json_value *value, uint64_t *number)
{
    const char *text = value->text;
    if (*text && !text[strspn(text, "0123456789")]) {
        errno = 0;
        *number = strtoull(text, NULL, 10);
        return errno == 0;
    }
    double real = value->type == JSON_NUMBER ? strtod(text, NULL) : NAN;
    if (!(real >= 0 && real < LARGEST_EXACT_DOUBLE) || real != floor(real))
        return false;
    *number = (uint64_t)real;
    return true;
}

struct error *json_number(const struct json_value *value, uint64_t limit, uint64_t *number)
{
    if (value->type != JSON_STRING)
        TRY(json_expect(value, JSON_NUMBER));
    if (parse_number(value, number) && *number <= limit)
        return NULL;
    return json_error(value,
                      "\"%.60s\" should be a whole number from 0 to %" PRIu64
                      " with all its digits, not '%.40s'",
                      value->key, limit, value->text);
}

struct error *json_get_number(const struct json_value *object, const char *key, uint64_t limit,
                              uint64_t *number)
{
    const struct json_value *member = json_member(object, key);
    return member ? json_number(member, limit, number) : missing(object, key);
}

const char *json_text(const struct json_value *object, const char *key)
{
    const struct json_value *member = json_member(object, key);
    return member && member->type == JSON_STRING ? member->text : NULL;
}
