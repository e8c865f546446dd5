#include "agent/stack/modules.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/define.h"
#include "base/cursor.h"
#include "base/map.h"

/* A set of start addresses. */
static struct map defined;

static bool read_build_id_note(struct cursor notes, uint64_t alignment, struct wire_module *record)
{
    while (cursor_left(&notes) > 0) {
        uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_take(
            &notes, ROUND_UP(sizeof(Elf64_Nhdr) + name_size, alignment) - sizeof(Elf64_Nhdr));
        const uint8_t *content = cursor_take(&notes, ROUND_UP(size, alignment));
        if (name && content && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0) {
            record->build_id_size = (uint32_t)MIN_OF(size, sizeof(record->build_id));
            memcpy(record->build_id, content, record->build_id_size);
            return true;
        }
    }
    return false;
}

/* Tools that edit ELF files can leave a note segment that points at nothing. */
static bool is_mapped(const struct loaded_object *object, const Elf64_Phdr *part)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && part->p_vaddr >= segment->p_vaddr &&
            part->p_vaddr + part->p_filesz <= segment->p_vaddr + segment->p_filesz)
            return true;
    }
    return false;
}

static void read_build_id(const struct loaded_object *object, struct wire_module *record)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type != PT_NOTE || !is_mapped(object, segment))
            continue;
        const void *notes = (const void *)(object->bias + segment->p_vaddr);
        if (read_build_id_note(cursor_over(notes, segment->p_filesz), segment->p_align == 8 ? 8 : 4,
                               record))
            return;
    }
}

/* The name in a line of /proc/self/maps, if that mapping holds the address. Cuts the line. */
static const char *name_in_mapping(char *line, uint64_t address)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);
    if (*rest != '-' || address < start || address >= strtoull(rest + 1, &rest, 16))
        return NULL;
    char *deleted = strstr(rest, " (deleted)");
    if (deleted)
        *deleted = '\0';
    return strpbrk(rest, "/[");
}

static const char *find_mapping(int maps, uint64_t address)
{
    static char text[2 * PATH_MAX];
    size_t kept = 0;
    for (long size; (size = syscall(SYS_read, maps, text + kept, sizeof(text) - kept)) > 0;) {
        char *line = text, *end = text + kept + size;
        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            *stop = '\0';
            const char *name = name_in_mapping(line, address);
            if (name)
                return name;
        }
        kept = (size_t)(end - line);
        memmove(text, line, kept);
    }
    return NULL;
}

/*
 * The kernel's name holds even if the program has changed its directory since the load. libc's
 * calls would be cancellation points. And exit() rewinds every FILE, by a descriptor that means
 * another file to the program if the host sampler opened it.
 */
static uint32_t define_mapped_path(uint64_t address)
{
    int maps = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (maps < 0)
        return 0;
    uint32_t path = define_string(find_mapping(maps, address));
    syscall(SYS_close, maps);
    return path;
}

static uint32_t define_path(const struct loaded_object *object)
{
    const char *name = object->name;
    /* A name such as /proc/self/fd/5 means something else to the collector. */
    if (name[0] == '/' && strncmp(name, "/proc/", strlen("/proc/")) != 0)
        return define_string(name);
    uint32_t path = define_mapped_path(object->start);
    return path ? path : define_string(name[0] ? name : (const char *)getauxval(AT_EXECFN));
}

bool modules_define(const struct loaded_object *object)
{
    if (map_get(&defined, object->start))
        return true;
    struct wire_module record = {
        .start = object->start,
        .end = object->end,
        .bias = object->bias,
        .path = define_path(object),
    };
    read_build_id(object, &record);
    return define_record(WIRE_MODULE, &record.header, sizeof(record)) &&
           map_try_put(&defined, object->start, true);
}

void modules_forget(void)
{
    map_deinit(&defined);
}
