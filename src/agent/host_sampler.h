/* The thread that samples where the program's threads are between their GPU calls. */
#pragma once

#include <stdint.h>

/*
 * All three are for the keeper, whose signal mask the thread inherits. The keeper must outlive it:
 * a process's last thread runs the exit handlers, and this one has none of the descriptors.
 */
void host_sampler_start(void);
void host_sampler_stop(void);
uint32_t host_sampler_thread_count(void);
