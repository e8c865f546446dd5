#include "unit/unwind/doubles.h"

#include <pthread.h>
#include <string.h>

#include "agent/define.h"
#include "base/alloc.h"
#include "base/intern.h"

bool definitions_are_lost;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct intern strings;
static ARRAY(struct defined_module) modules;

uint32_t define_string(const char *text)
{
    pthread_mutex_lock(&lock);
    uint32_t id = text ? intern_add(&strings, text, strlen(text), NULL) : 0;
    pthread_mutex_unlock(&lock);
    return id;
}

bool define_record(enum wire_kind kind, struct wire_header *record, size_t size)
{
    if (definitions_are_lost || kind != WIRE_MODULE || size != sizeof(struct wire_module))
        return false;
    struct defined_module module = {.record = *(struct wire_module *)record};
    pthread_mutex_lock(&lock);
    module.path = intern_get(&strings, module.record.path, NULL);
    ARRAY_PUSH(&modules, module);
    pthread_mutex_unlock(&lock);
    return true;
}

struct defined_module defined_module_at(uint64_t address)
{
    struct defined_module found = {0};
    pthread_mutex_lock(&lock);
    for (size_t i = modules.count; i-- > 0 && !found.path;) {
        if (address >= modules.items[i].record.start && address < modules.items[i].record.end)
            found = modules.items[i];
    }
    pthread_mutex_unlock(&lock);
    return found;
}

size_t defined_module_count(void)
{
    return modules.count;
}
