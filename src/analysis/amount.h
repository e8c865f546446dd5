/* Numbers for people: three digits and a unit, or all digits with separators. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What text shows for a value that was not measured. */
#define NOT_MEASURED "-"

/* Returned by value, so that it can be an argument of printf. */
struct amount {
    char text[32];
};

/* "1,234,567". These take NONE64 too. */
struct amount amount_count(uint64_t count);
/* "312 ns", "1.23 ms", "45.0 s" */
struct amount amount_time(uint64_t ns, bool unicode);
/* "512 B", "1.50 MiB" */
struct amount amount_bytes(uint64_t bytes);
/* "25.3 GB/s", in powers of 1000 as vendors state their peaks. */
struct amount amount_rate(uint64_t bytes_per_second);
/* "0.167", "62.3 T". It takes NAN too. */
struct amount amount_real(double value);
/* "41.2%". Only none and all read as "0%" and "100%". It takes NAN too. */
struct amount amount_share(double share);
