/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/hash.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_ok(struct error *error)
{
    if (error)
        fail_msg("%s", error->message);
}

/* Seeded, so that a property test fails the same way each time. */
static inline uint64_t next_random(uint64_t *seed)
{
    return hash_mix(hash_mix(0, ++*seed), 0);
}
