#include "analysis/occupancy.h"

#include <stddef.h>

#include "base/macros.h"

/* What the driver does not tell, from the toolkit's cuda_occupancy.h. */
enum {
    /* A warp's registers come in multiples of this, from one partition's file. */
    REGISTER_STEP = 256,
    OLDEST_MAJOR = 5,
    NEWEST_MAJOR = 12,
};

static uint64_t partitions_of(const struct device_limits *device)
{
    return device->compute_major == 6 && device->compute_minor == 0 ? 2 : 4;
}

static uint64_t shared_bytes_of(const struct device_limits *device,
                                const struct launch_shape *shape)
{
    /* From Ampere on, the driver keeps some of each block's for itself. */
    bool is_ampere = device->compute_major >= 8;
    uint64_t reserved = is_ampere ? 1024 : 0, step = is_ampere ? 128 : 256;
    return ROUND_UP(reserved + shape->static_shared_bytes + shape->dynamic_shared_bytes, step);
}

static bool is_known(const struct device_limits *device, const struct launch_shape *shape)
{
    const uint64_t sizes[] = {device->warp_size, device->warps_per_unit, device->blocks_per_unit,
                              device->registers_per_unit, device->shared_bytes_per_unit};
    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++)
        if (!sizes[i] || sizes[i] > INT32_MAX)
            return false;
    for (size_t i = 0; i < ARRAY_LENGTH(shape->block); i++)
        if (!shape->block[i] || shape->block[i] > UINT16_MAX)
            return false;
    return device->compute_major >= OLDEST_MAJOR && device->compute_major <= NEWEST_MAJOR &&
           shape->registers != NONE32 && shape->static_shared_bytes != NONE32 &&
           shape->dynamic_shared_bytes != NONE32;
}

bool occupancy_of(const struct device_limits *device, const struct launch_shape *shape,
                  struct occupancy *occupancy)
{
    if (!is_known(device, shape))
        return false;
    uint64_t threads = (uint64_t)shape->block[0] * shape->block[1] * shape->block[2];
    uint64_t warps = ROUND_UP(threads, device->warp_size) / device->warp_size;
    uint64_t registers = ROUND_UP(shape->registers * device->warp_size, REGISTER_STEP);
    uint64_t partitions = partitions_of(device), shared = shared_bytes_of(device, shape);

    uint32_t *room = occupancy->room;
    room[LIMIT_REGISTERS] =
        registers ? device->registers_per_unit / partitions / registers * partitions / warps
                  : NONE32;
    room[LIMIT_SHARED_MEMORY] = shared ? device->shared_bytes_per_unit / shared : NONE32;
    room[LIMIT_BLOCKS] = device->blocks_per_unit;
    room[LIMIT_WARPS] = device->warps_per_unit / warps;

    occupancy->limit = LIMIT_WARPS;
    for (enum occupancy_limit limit = 0; limit < LIMIT_WARPS; limit++)
        if (room[limit] < room[occupancy->limit])
            occupancy->limit = limit;
    occupancy->blocks = room[occupancy->limit];
    occupancy->warps = occupancy->blocks * warps;
    occupancy->share = (double)occupancy->warps / (double)device->warps_per_unit;
    /* A kernel that ran had room, so this device must have rules of its own. */
    return occupancy->blocks > 0;
}

const char *occupancy_limit_name(enum occupancy_limit limit)
{
    static const char *const names[LIMIT_COUNT] = {"registers", "shared", "blocks", "warps"};
    return names[limit];
}
