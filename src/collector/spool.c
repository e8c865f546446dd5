#include "collector/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/system.h"

#define LARGEST_CUBIN (UINT64_C(1) << 32)

struct spooled {
    /* Its place in the file, and how much of it has come. */
    uint64_t start, size, received;
};

void spool_deinit(struct spool *spool)
{
    map_deinit_freeing(&spool->cubins);
    if (spool->file)
        fclose(spool->file);
}

static bool write_piece(struct spool *spool, uint64_t place, const struct wire_cubin_piece *piece)
{
    if (!spool->file && !spool->failure)
        spool->file = system_open_nameless_file(system_temporary_folder());
    if (spool->file) {
        /* A short write sets none. */
        errno = ENOSPC;
        if (pwrite(fileno(spool->file), piece->bytes, piece->length, (off_t)place) == piece->length)
            return true;
    }
    if (!spool->failure)
        spool->failure = errno;
    return false;
}

bool spool_add(struct spool *spool, const struct wire_cubin_piece *piece)
{
    if (piece->length > piece->header.size - sizeof(*piece) || piece->cubin_size > LARGEST_CUBIN)
        return false;
    struct spooled *cubin = map_pointer_of(map_get(&spool->cubins, piece->cubin));
    if (!cubin) {
        cubin = xmalloc(sizeof(*cubin));
        *cubin = (struct spooled){.start = spool->size, .size = piece->cubin_size};
        map_put(&spool->cubins, piece->cubin, map_value_of(cubin));
        spool->size += cubin->size;
    }
    if (piece->position == cubin->received && piece->length <= cubin->size - cubin->received &&
        write_piece(spool, cubin->start + cubin->received, piece))
        cubin->received += piece->length;
    return true;
}

bool spool_read(struct spool *spool, uint64_t crc, struct buffer *image)
{
    const struct spooled *cubin = map_pointer_of(map_get(&spool->cubins, crc));
    if (!cubin || !cubin->size || cubin->received < cubin->size)
        return false;
    void *bytes = buffer_reserve(image, cubin->size);
    if (pread(fileno(spool->file), bytes, cubin->size, (off_t)cubin->start) != (ssize_t)cubin->size)
        return false;
    image->size = cubin->size;
    return true;
}
