#pragma once

#include "analysis/warnings.h"

/* On stderr, a line each, up to a limit. */
void report_warnings_print(const struct warnings *warnings);
