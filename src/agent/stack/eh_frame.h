/* Finds a function's entry in .eh_frame. The Linux Standard Base has the format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/loader.h"
#include "base/cursor.h"

/* An FDE together with its CIE. */
struct frame_description {
    uint64_t start, end;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    /* Its "caller" was interrupted, and made no call. */
    bool is_signal_frame;
    struct cursor initial_instructions, instructions;
};

bool eh_frame_find(const struct loaded_object *object, uint64_t address,
                   struct frame_description *description);

/* Reads a pointer in a DW_EH_PE encoding. Fails the cursor on one that it does not know. */
uint64_t eh_frame_read_pointer(struct cursor *cursor, uint8_t encoding);
