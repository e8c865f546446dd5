#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/buffer.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct build_id {
    const uint8_t *bytes;
    size_t size;
};

static struct build_id build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return (struct build_id){bytes, size > 0 ? (size_t)size : 0};
}

static Elf *map_file(const char *path)
{
    /* O_NONBLOCK: the path may by now name a FIFO. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    Elf *elf = NULL;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        elf_version(EV_CURRENT);
        elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
        elf_cntl(elf, ELF_C_FDDONE);
    }
    close(descriptor);
    return elf;
}

/* A very long id reaches us cut short. */
static bool build_id_starts_with(Elf *elf, const uint8_t *bytes, size_t size)
{
    struct build_id id = build_id_of(elf);
    return size == 0 || (id.size >= size && memcmp(id.bytes, bytes, size) == 0);
}

Elf *elf_file_open(const char *path, const uint8_t *build_id, size_t build_id_size)
{
    Elf *elf = map_file(path);
    if (elf_kind(elf) == ELF_K_ELF && build_id_starts_with(elf, build_id, build_id_size))
        return elf;
    elf_end(elf);
    return NULL;
}

static Elf *open_by_build_id(struct build_id id)
{
    if (id.size == 0)
        return NULL;
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, DEBUG_ROOT "/.build-id/%02x/", id.bytes[0]);
    for (size_t i = 1; i < id.size; i++)
        buffer_printf(&path, "%02x", id.bytes[i]);
    buffer_append_text(&path, ".debug");
    return elf_file_open(buffer_text(&path), id.bytes, id.size);
}

static bool has_checksum(Elf *elf, uint32_t checksum)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static Elf *open_by_debuglink(Elf *elf, const char *path, struct build_id id)
{
    static const struct {
        const char *root, *subfolder;
    } places[] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};

    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(elf, &checksum);
    AUTO_FREE char *real_path = name ? realpath(path, NULL) : NULL;
    if (!real_path)
        return NULL;
    int folder_length = (int)(strrchr(real_path, '/') - real_path);

    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        AUTO_FREE char *candidate = xasprintf("%s%.*s%s/%s", places[i].root, folder_length,
                                              real_path, places[i].subfolder, name);
        if (strcmp(candidate, real_path) == 0)
            continue;
        Elf *debug = elf_file_open(candidate, id.bytes, id.size);
        /* A build id spares reading the whole file. */
        if (debug && (id.size > 0 || has_checksum(debug, checksum)))
            return debug;
        elf_end(debug);
    }
    return NULL;
}

Elf *elf_file_open_debug(Elf *elf, const char *path)
{
    struct build_id id = build_id_of(elf);
    Elf *debug = open_by_build_id(id);
    return debug ? debug : open_by_debuglink(elf, path, id);
}
