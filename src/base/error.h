/*
 * Errors outside the agent. A function that can fail returns NULL or an error that its caller
 * owns. A message is one line that names the cause and, where there is one, the fix. Only main()
 * prints them.
 */
#pragma once

#include "base/macros.h"

struct error {
    /* The errno behind it, or 0. */
    int system_code;
    char *message;
};

MUST_CHECK struct error *error_create(const char *format, ...) PRINTF_LIKE(1, 2)
    __attribute__((returns_nonnull));

/* Appends ": " and the text of errno. */
MUST_CHECK struct error *error_from_errno(const char *format, ...) PRINTF_LIKE(1, 2)
    __attribute__((returns_nonnull));

/* Puts "CONTEXT: " before the message, and passes NULL through. */
MUST_CHECK struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

void error_destroy(struct error *error);

/* Returns from the current function if the call failed. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *try_error = (call);                                                          \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)
