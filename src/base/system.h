/* Small questions to the operating system. The caller frees each text. Not for the agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/buffer.h"

/* NULL when the variable is unset or empty. Not to be freed. */
const char *system_variable(const char *name);

/* Whether it is a terminal, and TERM does not say that it lacks escape codes. */
bool system_takes_escapes(int descriptor);

/* False when it is unset, or holds no word for on. */
bool system_switch_is_on(const char *variable);

/* In nanoseconds; 0 when it is unset, or holds no time. */
uint64_t system_time_variable(const char *name);

char *system_host_name(void);

/* TMPDIR, or else /tmp. Not to be freed. */
const char *system_temporary_folder(void);

/* From the root, where the working directory is known. Links are left alone. */
char *system_absolute_path(const char *path);

/* The lower of `ulimit -v` and `ulimit -d` in bytes, or UINT64_MAX. */
uint64_t system_memory_limit(void);

/* Differs between calls, processes and hosts. */
uint64_t system_random(void);

/* Appends the file, up to a megabyte of it. False, with errno, when it cannot be read. */
bool system_read_file(const char *path, struct buffer *contents);

/* Appends a whole regular file. False, with errno, for anything else, or for a larger one. */
bool system_read_regular_file(const char *path, size_t largest, struct buffer *contents);

/* Creates a file that does not exist. False, with errno; part of it may have been written. */
bool system_write_file(const char *path, mode_t mode, const void *data, size_t size);

/* The same with the bytes that another file has now, which may be growing. */
bool system_copy_file(const char *from, const char *to, mode_t mode);

/* For reading and writing; it is gone once closed. NULL, with errno, on failure. */
FILE *system_open_nameless_file(const char *folder);

/* The command line, with a NUL after each word. */
bool system_process_arguments(pid_t pid, struct buffer *arguments);

/* 0 for a process that has ended, even if nothing has reaped it yet. */
pid_t system_process_parent(pid_t pid);

/*
 * Closes the descriptor and returns a close-on-exec copy above stderr, or -1. kernpath may have
 * been started with a standard descriptor closed.
 */
int system_move_above_standard(int descriptor);
