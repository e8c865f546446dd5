/* Regular expressions as options take them: extended, and matched anywhere in a name. */
#pragma once

#include <regex.h>

#include "base/error.h"

/* `option` is for the error. After a success, regfree() is due. */
struct error *pattern_compile(const char *option, const char *text, regex_t *pattern);
