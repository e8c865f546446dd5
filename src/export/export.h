/* Other tools' formats. To add one, define its NAME_format here, and list it in export.c. */
#pragma once

#include <stdio.h>

#include "analysis/run.h"

/* The options that only some formats have. */
struct export_options {
    /* Call paths keep their library frames; they lie under their regions. */
    bool full, regions;
    /* The name of what a flame graph sums, or NULL. */
    const char *value;
    /* An earlier trace to compare the run with, or NULL. */
    const char *base;
};

enum export_option {
    EXPORT_FULL = 1 << 0,
    EXPORT_REGIONS = 1 << 1,
    EXPORT_VALUE = 1 << 2,
    EXPORT_BASE = 1 << 3,
};

/* A format sets one of the three functions. Each writes what passes the run's filter. */
struct export_format {
    const char *name;
    /* One line for --help. */
    const char *summary;
    /* What it needs of the run's totals. */
    enum detail detail;
    /* Bits of enum export_option: those that it heeds. */
    unsigned options;
    /* It has the samples and counters of the run's guests. */
    bool joins_runs;
    /* Its stream is not for a terminal. */
    bool is_binary;
    /* The caller checks the stream. */
    struct error *(*write)(struct run *run, const struct export_options *options, FILE *stream);
    /* Creates `path`, in a private folder that is removed afterwards. */
    struct error *(*write_file)(struct run *run, const char *path);
    /*
     * Fills a folder that exists. Each task of a launch does so at the same time, with a run that
     * has its own share of the processes.
     */
    struct error *(*write_folder)(struct run *run, const char *path);
    /* Says why the file at `path`, which may not exist, must not be replaced now; or NULL. */
    struct error *(*check_target)(const char *path);
};

/* Ends with NULL. */
extern const struct export_format *const export_formats[];
