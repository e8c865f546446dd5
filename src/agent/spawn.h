#pragma once

/*
 * Runs `executable` as the collector, with `memory` as its WIRE_MEMORY_DESCRIPTOR. The program gets
 * no child, no SIGCHLD and no atfork call from this. Returns its pid, or a negative errno.
 */
int spawn_collector(const char *executable, int memory);
