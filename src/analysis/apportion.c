#include "analysis/apportion.h"

#include "analysis/tally.h"

void apportion(uint64_t total, const uint64_t *weights, size_t count, uint64_t *parts)
{
    uint64_t all = 0, passed = 0, given = 0;
    for (size_t i = 0; i < count; i++)
        all = sum_of(all, weights[i]);
    for (size_t i = 0; i < count; i++) {
        passed = sum_of(passed, weights[i]);
        parts[i] = all ? fraction_of(total, passed, all) - given : 0;
        given += parts[i];
    }
}

void apportion_from(uint64_t total, uint64_t *quotas, size_t count, uint64_t *parts)
{
    apportion(total, quotas, count, parts);
    for (size_t i = 0; i < count; i++)
        quotas[i] -= MIN_OF(parts[i], quotas[i]);
}
