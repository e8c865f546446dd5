/* The call path of the current thread, as an id. */
#pragma once

#include <stdint.h>

#include "agent/thread.h"

/*
 * Walks the frames that --stacks asks for, defines the stack if it is new, and returns its id, or
 * 0. Frames of the agent and of vendors' libraries are in it; the collector takes them out.
 */
uint32_t stack_capture(struct agent_thread *thread);

/* The same for a call that has failed, which --stacks-of=failures does not leave out. */
uint32_t stack_capture_failure(struct agent_thread *thread);

/* Outside a window both give 0, and this gives the stack: for a call that made something lasting.
 */
uint32_t stack_capture_skipped(struct agent_thread *thread);

/* For --torch: the path up to the innermost open operator; and the thread's depth in Python. */
uint32_t stack_capture_operator(struct agent_thread *thread);
uint32_t stack_count_python_frames(struct agent_thread *thread);

/* The thread is ending: releases thread->stack and thread->operators. */
void stack_thread_end(struct agent_thread *thread);
