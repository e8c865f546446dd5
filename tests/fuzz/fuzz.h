/* What a file in targets/ defines, and what it can use. docs/testing.md has the rest. */
#pragma once

#include <glob.h>
#include <stdbool.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

struct fuzz_target {
    /* The input ends where its memory ends, and the working directory is empty. */
    void (*run)(struct cursor input);
    /* Calls fuzz_add_seed(). It runs once, before any input. */
    void (*add_seeds)(void);
    /* As many as take about two seconds. */
    unsigned short_run_inputs;
    unsigned largest_input;
};

extern const struct fuzz_target fuzz_target;

void fuzz_add_seed(const void *data, size_t size);

/* Paths in tests/fixtures, such as those of all segments. End with globfree(). */
glob_t fuzz_fixtures(const char *pattern);

#define FUZZ_REQUIRE(condition) fuzz_require(condition, #condition)
void fuzz_require(bool condition, const char *text);
void fuzz_require_ok(struct error *error);
void fuzz_require_json(const void *text, size_t size);
/* No control character but the line feed. */
void fuzz_require_printable(const void *text, size_t size);

/* Replaces the file, and makes the folders on the way to it. */
void fuzz_write_file(const char *path, const void *data, size_t size);

/* The next `size` bytes, or as many as are left, in memory of their own. The caller frees it. */
struct cursor fuzz_take_copy(struct cursor *input, size_t size);
void fuzz_free_copy(struct cursor *copy);

/*
 * Shows a trace in one of all the views and exports, with options that `choice` picks, and checks
 * the output. The first fuzz_command_count() choices have each of them once, with no option.
 */
void fuzz_show_trace(const char *trace, uint32_t choice);
uint32_t fuzz_command_count(void);
