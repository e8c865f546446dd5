/*
 * A run as trace viewers want it: processes, tracks, slices that nest, arrows and counters. It is
 * drawn on a canvas, which is all that a format has to provide.
 *
 * Times count from the run's base time, and are at most INT64_MAX. Every text is printable UTF-8,
 * but for line breaks in a field.
 */
#pragma once

#include "base/buffer.h"
#include "export/export.h"

/* A text that will come again. Neither it nor its id outlasts the process. */
struct caption {
    /* From 1. No other text of the process has it. */
    uint64_t id;
    /* The canvas's own. It starts as 0. */
    unsigned marks;
    char text[];
};

enum track_kind {
    /* A thread's calls. */
    TRACK_THREAD,
    TRACK_SLICES,
    TRACK_COUNTER,
};

struct track {
    enum track_kind kind;
    /* No other track of the run has it. For a thread it is the tid, where that is free. */
    uint32_t id;
    /* Viewers list a process's tracks by this. */
    uint32_t order;
    /* From 0. The later lanes of a name hold what overlaps the earlier ones without nesting. */
    uint32_t lane;
    const char *name;
    /* Of a counter; or NULL. */
    const char *unit;
};

enum field_type {
    FIELD_CAPTION,
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_REAL,
};

struct field {
    struct caption *key;
    enum field_type type;
    union {
        struct caption *caption;
        const char *text;
        uint64_t number;
        /* It is finite. */
        double real;
    };
};

/* On a track, slices come by rising start, and each lies within or after every earlier one. */
struct slice {
    uint32_t track;
    /* `end` is NONE64 if it never ended. */
    uint64_t start, end;
    bool is_instant;
    /* Arrows with this id leave it, or one reaches it; or 0. The one that they leave came first. */
    uint64_t arrow_out, arrow_in;
    /*
     * If this is empty, the canvas writes the rest into it, in its own form. Otherwise it has done
     * so for an earlier slice of the process that looks the same, and the rest is not given.
     */
    struct buffer *look;
    struct caption *name, *category;
    const struct field *fields;
    size_t field_count;
};

struct canvas {
    /* Where it writes. Drawing stops once that has failed. */
    FILE *stream;
    /* What follows belongs to this process. No other has its id, which is the pid if that is free.
     */
    void (*process)(struct canvas *canvas, uint32_t id, const char *name);
    /* Before the track's first use. */
    void (*track)(struct canvas *canvas, const struct track *track);
    void (*slice)(struct canvas *canvas, const struct slice *slice);
    /* `value` is finite. */
    void (*counter)(struct canvas *canvas, const struct track *track, uint64_t time, double value);
};

/* Draws what passes the run's filter, then the run's warnings as a process of their own. */
void timeline_draw(struct run *run, const struct export_options *options, struct canvas *canvas);
