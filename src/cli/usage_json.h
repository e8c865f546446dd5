/* `COMMAND --help=json`, from which the build writes the manual pages and the completions. */
#pragma once

#include "cli/options.h"

void usage_print_json(const struct usage *usage);
