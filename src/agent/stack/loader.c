/*
 * dl_iterate_phdr() answers both questions, but under a lock that every launching thread would
 * fight for, and that a program can hold while it waits for us: Python libraries call it with a
 * callback that needs the GIL. So it is only the fallback.
 *
 * Objects are found by _dl_find_object(), which glibc has from 2.35.
 *
 * Nothing announces dlclose(), but glibc counts the loads so far and the objects now loaded, in a
 * structure whose layout is private. Instead of assuming a layout we watch every word of it that
 * has one of those two values when the agent is loaded. The counters are among them, and a word
 * that matched by chance costs no more than a needless change of the stamp.
 */
#include "agent/stack/loader.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#include "agent/stack/machine.h"
#include "base/hash.h"
#include "base/macros.h"

enum {
    MAX_WATCHED = 12,
};

/* glibc's struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    const void *start, *end;
    const struct link_map *link_map;
    const void *eh_frame;
    uint64_t reserved[7];
};

/* Constant once the agent is loaded. */
static struct {
    size_t watched_count;
    const uint32_t *watched[MAX_WATCHED];
    int (*find_object)(void *address, struct found_object *result);
} glibc;

struct counter_search {
    const uint32_t *words;
    size_t word_count;
    uint32_t loads, loaded;
};

static int count_object(struct dl_phdr_info *info, size_t size __attribute__((unused)),
                        void *context)
{
    struct counter_search *search = context;
    search->loads = (uint32_t)info->dlpi_adds;
    search->loaded++;
    return 0;
}

static void watch_counters(struct counter_search *search)
{
    bool has_loads = false, has_loaded = false;
    size_t count = 0;
    /* Backwards: the loads come later in memory and are written last, so they are read first. */
    for (size_t i = search->word_count; i-- > 0;) {
        uint32_t value = __atomic_load_n(&search->words[i], __ATOMIC_RELAXED);
        if (value != search->loads && value != search->loaded)
            continue;
        if (count == MAX_WATCHED)
            return;
        glibc.watched[count++] = &search->words[i];
        has_loads |= value == search->loads;
        has_loaded |= value == search->loaded;
    }
    if (has_loads && has_loaded && count >= 2)
        glibc.watched_count = count;
}

/*
 * dlsym() takes the lock that dlopen() holds while constructors run. Here this thread has it
 * already, which also keeps the counters still; in a hook, waiting for it could deadlock.
 */
static __attribute__((constructor)) void loader_init(void)
{
    glibc.find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");

    struct counter_search search = {.words = dlsym(RTLD_DEFAULT, "_rtld_global")};
    Dl_info info;
    void *symbol = NULL;
    if (search.words && dladdr1(search.words, &info, &symbol, RTLD_DL_SYMENT) && symbol) {
        search.word_count = ((const Elf64_Sym *)symbol)->st_size / sizeof(*search.words);
        dl_iterate_phdr(count_object, &search);
        watch_counters(&search);
    }
    /* A failed lookup is not the program's to see. */
    dlerror();
}

static int read_counters(struct dl_phdr_info *info, size_t size __attribute__((unused)),
                         void *context)
{
    *(struct loader_stamp *)context = (struct loader_stamp){
        .changes = hash_mix(hash_mix(0, info->dlpi_adds), info->dlpi_subs),
        .unloads = info->dlpi_subs,
    };
    return 1;
}

struct loader_stamp loader_stamp(void)
{
    struct loader_stamp stamp = {0};
    if (UNLIKELY(glibc.watched_count == 0)) {
        dl_iterate_phdr(read_counters, &stamp);
        return stamp;
    }
    /* A load raises both counters, so only an unload changes their difference. */
    uint32_t first = __atomic_load_n(glibc.watched[0], __ATOMIC_ACQUIRE);
    for (size_t i = 1; i < glibc.watched_count; i++) {
        uint32_t value = __atomic_load_n(glibc.watched[i], __ATOMIC_ACQUIRE);
        stamp.unloads = hash_mix(stamp.unloads, first - value);
    }
    stamp.changes = hash_mix(stamp.unloads, first);
    return stamp;
}

struct loaded_object loader_describe(const struct dl_phdr_info *info)
{
    struct loaded_object object = {
        .name = info->dlpi_name,
        .start = UINT64_MAX,
        .bias = info->dlpi_addr,
        .segments = info->dlpi_phdr,
        .segment_count = info->dlpi_phnum,
    };
    for (size_t i = 0; i < object.segment_count; i++) {
        const Elf64_Phdr *segment = &object.segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        object.start = MIN_OF(object.start, object.bias + segment->p_vaddr);
        object.end = MAX_OF(object.end, object.bias + segment->p_vaddr + segment->p_memsz);
    }
    return object;
}

struct object_search {
    uint64_t address;
    struct loaded_object *object;
};

static int match_object(struct dl_phdr_info *info, size_t size __attribute__((unused)),
                        void *context)
{
    struct object_search *search = context;
    *search->object = loader_describe(info);
    return search->address >= search->object->start && search->address < search->object->end;
}

/* False where a tool such as patchelf has moved the program headers out of the first page. */
static bool find_segments(const struct found_object *found, struct dl_phdr_info *info)
{
    /* The main program's mapping can have gaps, and then `start` is not its beginning. */
    if (found->link_map->l_name[0] == '\0') {
        info->dlpi_phdr = (const Elf64_Phdr *)getauxval(AT_PHDR);
        info->dlpi_phnum = (Elf64_Half)getauxval(AT_PHNUM);
        return true;
    }
    const Elf64_Ehdr *header = found->start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > MACHINE_PAGE_SIZE)
        return false;
    info->dlpi_phdr = (const Elf64_Phdr *)((uintptr_t)header + header->e_phoff);
    info->dlpi_phnum = header->e_phnum;
    return true;
}

bool loader_find(uint64_t address, struct loaded_object *object)
{
    struct object_search search = {address, object};
    if (glibc.find_object) {
        struct found_object found;
        if (glibc.find_object((void *)address, &found) != 0)
            return false;
        struct dl_phdr_info info = {.dlpi_addr = found.link_map->l_addr,
                                    .dlpi_name = found.link_map->l_name};
        if (find_segments(&found, &info) && match_object(&info, sizeof(info), &search))
            return true;
    }
    return dl_iterate_phdr(match_object, &search);
}
