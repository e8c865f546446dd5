/* Numbers as users write them. Each function returns false for bad text or an overflow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits alone. */
bool units_parse_count(const char *text, uint64_t *count);

/* "250ns", "1.5us", "20ms", "30s", "5m" or "5min", "2h". A bare number is seconds. */
bool units_parse_time(const char *text, uint64_t *ns);

/* "512", "4K", "64M", "1.5GiB", "2TB", in either case. All units are powers of 1024. */
bool units_parse_size(const char *text, uint64_t *bytes);

/* 1, true, yes or on, and their opposites, in either case. */
bool units_parse_switch(const char *text, bool *is_on);
