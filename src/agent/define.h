/*
 * Definitions. They take a lock, so a source keeps the ids that its hot path needs. Each returns 0
 * when the definition was lost, which is counted; 0 is safe to put into any record.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/records.h"

/* Equal texts get one id. NULL gives 0. */
uint32_t define_string(const char *text);
uint32_t define_text(const char *text, size_t length);

/* These three make a new id each time. */
uint32_t define_function(enum source source, enum function_class function_class, const char *name);
uint32_t define_queue(uint32_t device, uint32_t number, uint32_t context);
/* Fills in the header and the id. */
uint32_t define_device(struct wire_device *device);

void define_property(const char *key, const char *value);

/* Any other definition: fills in the header and copies `size` bytes. False if it was lost. */
bool define_record(enum wire_kind kind, struct wire_header *record, size_t size);

/*
 * For the life cycle alone. Starts on a new ring; in a forked child, it first repeats the strings
 * that sources hold. No other definition can be repeated, which define_can_restart() tells.
 */
void define_start(void);
bool define_can_restart(void);
void define_lock_for_fork(void);
void define_unlock_after_fork(void);
