/* Against the toolkit's calculator, which needs no GPU. */
#include "unit/unit.h"

#include <cuda_occupancy.h>

#include "analysis/occupancy.h"

enum {
    KIB = 1024,
    REGISTERS = 64 * KIB,
    TRIALS = 20000,
};

static const struct generation {
    int major, minor, warps, blocks, shared_kib;
} generations[] = {
    {5, 0, 64, 32, 64},   {6, 0, 64, 32, 64},   {7, 0, 64, 32, 96},  {7, 5, 32, 16, 64},
    {8, 0, 64, 32, 164},  {8, 6, 48, 16, 100},  {8, 9, 48, 24, 100}, {9, 0, 64, 32, 228},
    {10, 0, 64, 32, 228}, {12, 0, 48, 24, 100},
};

static struct device_limits limits_of(const struct generation *generation)
{
    struct device_limits limits = unknown_device_limits;
    limits.compute_major = generation->major;
    limits.compute_minor = generation->minor;
    limits.warp_size = 32;
    limits.warps_per_unit = generation->warps;
    limits.blocks_per_unit = generation->blocks;
    limits.registers_per_unit = REGISTERS;
    limits.shared_bytes_per_unit = generation->shared_kib * KIB;
    return limits;
}

static cudaOccError calculate(const struct generation *generation, const struct launch_shape *shape,
                              cudaOccResult *result)
{
    size_t reserved = generation->major >= 8 ? KIB : 0, shared = generation->shared_kib * KIB;
    cudaOccDeviceProp device = {
        .computeMajor = generation->major,
        .computeMinor = generation->minor,
        .maxThreadsPerBlock = KIB,
        .maxThreadsPerMultiprocessor = generation->warps * 32,
        .regsPerBlock = REGISTERS,
        .regsPerMultiprocessor = REGISTERS,
        .warpSize = 32,
        .sharedMemPerBlock = shared - reserved,
        .sharedMemPerMultiprocessor = shared,
        .numSms = 1,
        .sharedMemPerBlockOptin = shared - reserved,
        .reservedSharedMemPerBlock = reserved,
    };
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = KIB,
                                    .numRegs = (int)shape->registers,
                                    .sharedSizeBytes = shape->static_shared_bytes,
                                    .numBlockBarriers = 1};
    cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    int threads = (int)(shape->block[0] * shape->block[1]);
    return cudaOccMaxActiveBlocksPerMultiprocessor(result, &device, &kernel, &state, threads,
                                                   shape->dynamic_shared_bytes);
}

/* Small values are as likely as large ones. */
static uint32_t any_below(uint64_t *seed, unsigned bits)
{
    uint64_t range = UINT64_C(2) << next_random(seed) % bits;
    return next_random(seed) % range;
}

static void compare(const struct generation *generation, uint64_t *seed, unsigned seen[LIMIT_COUNT])
{
    static const unsigned factors[LIMIT_COUNT] = {OCC_LIMIT_REGISTERS, OCC_LIMIT_SHARED_MEMORY,
                                                  OCC_LIMIT_BLOCKS, OCC_LIMIT_WARPS};
    struct launch_shape shape = {.block = {1 + any_below(seed, 9), 1 + any_below(seed, 1), 1}};
    shape.registers = any_below(seed, 8);
    shape.static_shared_bytes = any_below(seed, 14);
    shape.dynamic_shared_bytes = any_below(seed, 15);
    cudaOccResult expected = {0};
    cudaOccError error = calculate(generation, &shape, &expected);
    /* An older toolkit lacks the newest GPUs. With no room, the kernel could not have run. */
    if (error == CUDA_OCC_ERROR_UNKNOWN_DEVICE ||
        (!error && !expected.activeBlocksPerMultiprocessor))
        return;
    assert_int_equal(error, CUDA_OCC_SUCCESS);

    struct device_limits limits = limits_of(generation);
    struct occupancy found;
    assert_true(occupancy_of(&limits, &shape, &found));
    assert_int_equal(found.blocks, expected.activeBlocksPerMultiprocessor);
    assert_true(expected.limitingFactors & factors[found.limit]);
    seen[found.limit]++;
}

TEST(it_agrees_with_the_calculator)
{
    uint64_t seed = 1;
    unsigned seen[LIMIT_COUNT] = {0};
    for (size_t i = 0; i < TRIALS * ARRAY_LENGTH(generations); i++)
        compare(&generations[i % ARRAY_LENGTH(generations)], &seed, seen);
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        assert_true(seen[i] > TRIALS / 10);
}

TEST(it_guesses_nothing)
{
    struct device_limits limits = limits_of(&generations[0]);
    struct launch_shape shape = {.block = {128, 1, 1}, .registers = 32};
    struct occupancy found;
    assert_true(occupancy_of(&limits, &shape, &found));
    assert_false(occupancy_of(&unknown_device_limits, &shape, &found));
    assert_false(occupancy_of(&limits, &unknown_launch_shape, &found));
    limits.compute_major = 99;
    assert_false(occupancy_of(&limits, &shape, &found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_the_calculator),
        cmocka_unit_test(it_guesses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
