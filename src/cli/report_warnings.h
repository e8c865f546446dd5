#pragma once

#include "analysis/warnings.h"
#include "base/error.h"

/* On stderr, a line each, up to a limit. */
void report_warnings_print(const struct warnings *warnings);

/* Flushes stdout. A reader that has seen enough, as `head` does, is no failure. */
struct error *report_finish_output(void);
