#include "xptifw/tables.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "xptifw/api.h"

enum {
    INVALID_ID = -1,
    /* Marks a type as a tool's own; the tool's id is in the byte above. */
    USER_DEFINED = 0x80,
    SMALL_OBJECT = 256,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* An object is stored with a NUL and its type after it. */
static struct intern strings, objects, tools;

void tables_lock(void)
{
    pthread_mutex_lock(&lock);
}

void tables_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
    pthread_atfork(tables_lock, tables_unlock, tables_unlock);
}

uint32_t tables_add_string(const char **text)
{
    uint32_t id = *text ? intern_try_add(&strings, *text, strlen(*text), NULL) : 0;
    *text = id ? intern_get(&strings, id, NULL) : NULL;
    return id;
}

uint8_t tables_small_id(struct intern *names, const char *name)
{
    if (!name)
        return 0;
    tables_lock();
    uint32_t id = intern_try_add(names, name, strlen(name), NULL);
    tables_unlock();
    /* The proxy gives UINT8_MAX for a failure. */
    return id < UINT8_MAX ? (uint8_t)id : 0;
}

uint32_t xptiRegisterString(const char *text, char **stored)
{
    if (!stored)
        return (uint32_t)INVALID_ID;
    tables_lock();
    uint32_t id = tables_add_string(&text);
    tables_unlock();
    *stored = (char *)text;
    return id ? id : (uint32_t)INVALID_ID;
}

static const char *look_up(const struct intern *table, uint32_t id, size_t *size)
{
    tables_lock();
    const char *bytes = id && id <= table->count ? intern_get(table, id, size) : NULL;
    tables_unlock();
    return bytes;
}

const char *xptiLookupString(uint32_t id)
{
    return look_up(&strings, id, NULL);
}

int32_t xptiRegisterObject(const char *data, size_t size, uint8_t type)
{
    if (!data)
        return INVALID_ID;
    /* The NUL is for subscribers that print a string without regard to its size. */
    const char trailer[] = {'\0', (char)type};
    char small[SMALL_OBJECT + sizeof(trailer)];
    char *stored = size <= SMALL_OBJECT ? small : malloc(size + sizeof(trailer));
    if (!stored)
        return INVALID_ID;
    memcpy(mempcpy(stored, data, size), trailer, sizeof(trailer));
    tables_lock();
    uint32_t id = intern_try_add(&objects, stored, size + sizeof(trailer), NULL);
    tables_unlock();
    if (stored != small)
        free(stored);
    return id ? (int32_t)id : INVALID_ID;
}

struct xpti_object xptiLookupObject(int32_t id)
{
    size_t size;
    const char *stored = look_up(&objects, (uint32_t)id, &size);
    if (!stored)
        return (struct xpti_object){0};
    return (struct xpti_object){size - 2, stored, (uint8_t)stored[size - 1]};
}

uint16_t xptiRegisterUserDefinedTracePoint(const char *tool, uint8_t type)
{
    return (uint16_t)(tables_small_id(&tools, tool) << 8 | USER_DEFINED | type);
}

uint16_t xptiRegisterUserDefinedEventType(const char *tool, uint8_t type)
{
    return xptiRegisterUserDefinedTracePoint(tool, type);
}
