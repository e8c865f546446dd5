/* Other tools' formats. To add one, write a file here and give it a row in export.c. */
#pragma once

#include <stdio.h>

#include "analysis/run.h"

struct export_format {
    /* NULL ends the table. */
    const char *name;
    /* One line for --help. */
    const char *summary;
    /* What write() needs of the run's totals. */
    enum detail detail;
    /* Writes what passes the run's filter. The caller checks the stream. */
    struct error *(*write)(struct run *run, FILE *stream);
};

extern const struct export_format export_formats[];

struct error *timemory_export(struct run *run, FILE *stream);
