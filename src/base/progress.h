/*
 * One line on a terminal that shows how far long work has come. It appears once the command has
 * run for a second, and is wiped whenever no task is open, so that output never meets it. Until
 * progress_enable(), all of this only counts. Any thread may call anything.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

/* Does nothing unless stderr is a terminal. The second counts from here. */
void progress_enable(void);

/* Output to `descriptor` follows during tasks: shows no more, unless that goes to a plain file. */
void progress_give_way_to(int descriptor);

/* A task, such as "importing", until the block ends. The outermost task names the line. */
#define PROGRESS_TASK(literal)                                                                     \
    __attribute__((unused)) CLEANUP(progress_end) int progress_task = progress_begin(literal)

int progress_begin(const char *task);
void progress_end(const int *unused);

/* The task is at part `index`, from 0, of `count`. `unit` is a literal, such as "file". */
void progress_set_part(const char *unit, size_t index, size_t count);

/* Work that is now known to come, and work done, in one unit. A new pass begins when all is done.
 */
void progress_expect(uint64_t amount);
void progress_advance(uint64_t amount);

/* Prints `text` on stderr, clear of the line. */
void progress_print_beside(const char *text);
