#include "base/pattern.h"

#include <stddef.h>

struct error *pattern_compile(const char *option, const char *text, regex_t *pattern)
{
    int code = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (code == 0)
        return NULL;
    char reason[128];
    regerror(code, pattern, reason, sizeof(reason));
    return error_create("%s takes a regular expression, and '%s' is none: %s", option, text,
                        reason);
}
