/* A file's name has the CRC, by which samples refer to it, and a hash, which vouches for it. */
#include "trace/cubin_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/prefix.h"
#include "base/system.h"
#include "trace/format.h"

#define NAME_PREFIX "%016" PRIx64 "-"
#define NAME_SUFFIX ".cubin.zst"

enum {
    /* The collector has rings to drain meanwhile. */
    COMPRESSION_LEVEL = 1,
    LARGEST_CUBIN = 1 << 30,
};

static char *file_name(uint64_t crc, const void *image, size_t size)
{
    return xasprintf(NAME_PREFIX "%016" PRIx64 NAME_SUFFIX, crc, format_checksum(image, size));
}

static bool link_to_other_process(const char *folder, const char *name, const char *path)
{
    AUTO_FREE char *trace = xasprintf("%s/..", folder);
    DIR *directory = opendir(trace);
    if (!directory)
        return false;
    bool is_linked = false;
    for (const struct dirent *entry; !is_linked && (entry = readdir(directory));) {
        AUTO_FREE char *other = xasprintf("%s/%s/%s", trace, entry->d_name, name);
        is_linked = entry->d_name[0] != '.' && link(other, path) == 0;
    }
    closedir(directory);
    return is_linked;
}

struct error *cubin_store_add(const char *folder, mode_t file_mode, uint64_t crc,
                              struct bytes image)
{
    AUTO_FREE char *name = file_name(crc, image.data, image.size);
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    if (link_to_other_process(folder, name, path))
        return NULL;

    size_t room = ZSTD_compressBound(image.size);
    AUTO_FREE void *packed = xmalloc(room);
    size_t size = ZSTD_compress(packed, room, image.data, image.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return error_create("cannot compress %s: %s", path, ZSTD_getErrorName(size));

    /* Under another name at first, so that nobody reads or links half a file. */
    AUTO_FREE char *draft = xasprintf("%s.new", path);
    if (system_write_file(draft, file_mode, packed, size) && rename(draft, path) == 0)
        return NULL;
    struct error *error = error_from_errno("cannot write %s", path);
    unlink(draft);
    return error;
}

static bool is_cubin(const char *name)
{
    const char *suffix = strchr(name, '.');
    return suffix && strcmp(suffix, NAME_SUFFIX) == 0;
}

/* NULL, with errno, when there is none. */
static char *find_name(const char *folder, uint64_t crc)
{
    DIR *directory = opendir(folder);
    if (!directory)
        return NULL;
    AUTO_FREE char *prefix = xasprintf(NAME_PREFIX, crc);
    char *name = NULL;
    for (const struct dirent *entry; !name && (entry = readdir(directory));) {
        if (has_prefix(entry->d_name, prefix) && is_cubin(entry->d_name))
            name = xstrdup(entry->d_name);
    }
    closedir(directory);
    errno = ENOENT;
    return name;
}

void cubin_store_remove(const char *folder, uint64_t crc)
{
    AUTO_FREE char *name = find_name(folder, crc);
    AUTO_FREE char *path = name ? xasprintf("%s/%s", folder, name) : NULL;
    if (path)
        unlink(path);
}

static struct error *copy_one(const char *folder, const char *copy, const char *name, mode_t mode)
{
    AUTO_FREE char *from = xasprintf("%s/%s", folder, name);
    AUTO_FREE char *to = xasprintf("%s/%s", copy, name);
    if (access(to, F_OK) == 0 || link_to_other_process(copy, name, to) ||
        system_copy_file(from, to, mode) || errno == ENOENT)
        return NULL;
    return error_from_errno("cannot copy %s", from);
}

struct error *cubin_store_copy(const char *folder, const char *copy, mode_t file_mode)
{
    DIR *directory = opendir(folder);
    if (!directory)
        return error_from_errno("cannot read %s", folder);
    struct error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(directory));) {
        if (is_cubin(entry->d_name))
            error = copy_one(folder, copy, entry->d_name, file_mode);
    }
    closedir(directory);
    return error;
}

struct error *cubin_store_read(const char *folder, uint64_t crc, struct buffer *image)
{
    AUTO_FREE char *name = find_name(folder, crc);
    if (!name)
        return error_from_errno("cannot find the cubin %" PRIx64 " in %s", crc, folder);
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_BUFFER struct buffer packed = {0};
    if (!system_read_regular_file(path, LARGEST_CUBIN, &packed))
        return error_from_errno("cannot read %s", path);

    uint64_t size = ZSTD_getFrameContentSize(packed.data, packed.size);
    if (size <= LARGEST_CUBIN &&
        ZSTD_decompress(buffer_reserve(image, size), size, packed.data, packed.size) == size) {
        AUTO_FREE char *expected = file_name(crc, image->data, size);
        if (strcmp(name, expected) == 0) {
            image->size = size;
            return NULL;
        }
    }
    return error_create("%s is damaged", path);
}
