/*
 * The kernel gives a blocked thread's stack pointer but not its frame pointer, which a system that
 * is built with frame pointers needs for the very first step.
 */
#pragma once

#include <stdint.h>

#include "agent/stack/peek.h"
#include "agent/stack/rules.h"

/*
 * The frame pointer of the function at `instruction`, from its stack pointer and its prologue; 0
 * unless a return address lies where that says. Call it inside hold_objects().
 */
uint64_t frame_pointer_find(struct peeker *peeker, const struct rule *rule, uint64_t instruction,
                            uint64_t sp);
