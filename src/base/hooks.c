#include "base/hooks.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"

const struct hook hooks[] = {
    {"CUDA_INJECTION64_PATH", SOURCE_CUDA, false},
    {"NVTX_INJECTION64_PATH", SOURCE_NVTX, false},
    /* ocl-icd obeys only the first of these, and the CUDA toolkit's loader only the second. */
    {"OPENCL_LAYERS", SOURCE_OPENCL, true},
    {"OCL_ICD_FILENAMES", SOURCE_OPENCL, true},
    /* <kernpath/kernpath.h> reads it. */
    {"KERNPATH_AGENT", SOURCE_COUNT, false},
    {0},
};

/* Appends the libraries that are no agents to `others`, and returns whether an agent was there. */
static bool split_value(const struct hook *hook, struct buffer *others)
{
    const char *value = getenv(hook->variable);
    AUTO_FREE char *copy = xstrdup(value ? value : "");
    bool has_agent = false;
    for (char *rest = copy, *library; (library = strsep(&rest, hook->is_list ? ":" : ""));) {
        if (strcmp(basename(library), AGENT_FILE_NAME) == 0)
            has_agent = true;
        else if (*library && hook->source != SOURCE_COUNT)
            buffer_printf(others, "%s%s", others->size ? ":" : "", library);
    }
    return has_agent;
}

bool hook_is_set(const struct hook *hook)
{
    AUTO_BUFFER struct buffer others = {0};
    return split_value(hook, &others);
}

char *hook_conflict(const struct hook *hook)
{
    AUTO_BUFFER struct buffer others = {0};
    split_value(hook, &others);
    if (hook->is_list || !others.size)
        return NULL;
    return xasprintf("another tool (%s) holds %s, so %s cannot be recorded; run without that tool, "
                     "unset the variable, or leave %s out of --sources",
                     buffer_text(&others), hook->variable, source_name(hook->source),
                     source_name(hook->source));
}

char *hook_value_with(const struct hook *hook, const char *agent)
{
    struct buffer value = {0};
    split_value(hook, &value);
    if (agent && (hook->is_list || !value.size))
        buffer_printf(&value, "%s%s", value.size ? ":" : "", agent);
    return buffer_release(&value);
}
