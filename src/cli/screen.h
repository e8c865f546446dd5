/*
 * The whole terminal, for one command at a time. It is given back however kernpath ends, short of
 * SIGKILL, and while kernpath is suspended.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What is no character. */
enum key {
    KEY_NONE = 0x100,
    /* The terminal has gone. */
    KEY_HANG_UP,
    /* What it shows is lost: it was resized, or kernpath was suspended. */
    KEY_REDRAW,
    KEY_UP,
    KEY_DOWN,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_HOME,
    KEY_END,
};

/* False unless standard input and output are a terminal that can move its cursor. */
bool screen_open(void);
void screen_close(void);

/* Both are at least 1. */
void screen_size(size_t *width, size_t *height);

/* Replaces all that it shows with these lines, which fit it. */
void screen_draw(const char *lines);

/* A character or an enum key. It may give KEY_NONE before the time is up. */
int screen_read_key(uint64_t timeout_ns);
