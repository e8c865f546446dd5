#include "agent/nvtx/names.h"

#include <pthread.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/utf8.h"
#include "base/intern.h"

enum {
    /* NVTX has no way to release a registered name, and some wrappers register every name. */
    REGISTERED_BYTES_LIMIT = 16 << 20,
    /* About what the table spends on a name besides its text. */
    BYTES_PER_ENTRY = 64,
    REPLACEMENT_CHARACTER = 0xfffd,
};

static struct intern registered;
static size_t registered_bytes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_names(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_names(void)
{
    pthread_mutex_unlock(&lock);
}

void nvtx_names_start(void)
{
    pthread_atfork(lock_names, unlock_names, unlock_names);
}

static uint32_t valid_character(uint32_t code)
{
    return code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? REPLACEMENT_CHARACTER : code;
}

const char *nvtx_narrow(const wchar_t *wide, struct nvtx_text *text)
{
    char *out = text->bytes;
    const char *last_start = text->bytes + sizeof(text->bytes) - UTF8_MAX_LENGTH - 1;
    while (wide && *wide && out <= last_start)
        out = utf8_put(out, valid_character((uint32_t)*wide++));
    *out = '\0';
    return text->bytes;
}

const char *nvtx_register(const char *name)
{
    size_t length = strnlen(name, WIRE_MAX_REGION_NAME + 1);
    pthread_mutex_lock(&lock);
    uint32_t id = intern_find(&registered, name, length);
    if (!id && registered_bytes < REGISTERED_BYTES_LIMIT) {
        id = intern_try_add(&registered, name, length, NULL);
        registered_bytes += length + BYTES_PER_ENTRY;
    }
    const char *copy = id ? intern_get(&registered, id, NULL) : NULL;
    pthread_mutex_unlock(&lock);
    if (copy)
        return copy;
    agent_notice(SEVERITY_INCOMPLETE, "nvtx-names",
                 "the program registered more NVTX strings than kernpath keeps (%d MB), so later "
                 "ones show as \"(name not kept)\"; pass names that change as plain strings",
                 REGISTERED_BYTES_LIMIT >> 20);
    return "(name not kept)";
}
