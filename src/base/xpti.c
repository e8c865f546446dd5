#include "base/xpti.h"

#include <stdlib.h>
#include <string.h>

bool xpti_is_enabled_by_environment(void)
{
    const char *value = getenv(XPTI_ENABLE_VARIABLE);
    return !value || !*value || strcmp(value, "1") == 0 || strcmp(value, "true") == 0;
}
