#include "base/hooks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/system.h"

#define HOOK_ROW(id, variable, is_list, file_name) {variable, SOURCE_##id, is_list, file_name},

const struct hook hooks[] = {
    EACH_HOOK(HOOK_ROW)
    /* <kernpath/kernpath.h> reads it. */
    {"KERNPATH_AGENT", SOURCE_COUNT, false, AGENT_FILE_NAME},
    {0},
};

/* Appends the libraries that are no agents to `others`, and returns whether an agent was there. */
static bool split_value(const struct hook *hook, struct buffer *others)
{
    const char *value = getenv(hook->variable);
    AUTO_FREE char *copy = xstrdup(value ? value : "");
    bool has_agent = false;
    for (char *rest = copy, *library; (library = strsep(&rest, hook->is_list ? ":" : ""));) {
        if (strcmp(basename(library), hook->file_name) == 0)
            has_agent = true;
        else if (*library && hook->source != SOURCE_COUNT)
            buffer_append_item(others, ":", library);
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
        buffer_printf(&value, "%s%.*s%s", value.size ? ":" : "", (int)(basename(agent) - agent),
                      agent, hook->file_name);
    return buffer_release(&value);
}

static bool is_on_library_path(const char *file_name)
{
    const char *chosen = system_variable("LD_LIBRARY_PATH");
    AUTO_FREE char *folders =
        xasprintf("%s:/usr/lib:/usr/lib64:/usr/local/lib:/usr/local/lib64", chosen ? chosen : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, file_name);
        if (*folder && access(path, R_OK) == 0)
            return true;
    }
    return false;
}

bool hooks_find_level_zero_driver(void)
{
    /* Those that the loader looks for. */
    static const char *const drivers[] = {"libze_intel_gpu.so.1", "libze_intel_gpu_legacy1.so.1",
                                          "libze_intel_npu.so.1", "libze_intel_vpu.so.1"};
    if (system_variable("ZE_ENABLE_ALT_DRIVERS"))
        return true;
    AUTO_BUFFER struct buffer cache = {0};
    system_read_file("/etc/ld.so.cache", &cache);
    for (size_t i = 0; i < ARRAY_LENGTH(drivers); i++) {
        if (is_on_library_path(drivers[i]) ||
            (cache.size && memmem(cache.data, cache.size, drivers[i], strlen(drivers[i]))))
            return true;
    }
    return false;
}

/*
 * With an auditor, glibc lays out thread-local storage before it has seen the program's libraries,
 * and one such as jemalloc then finds no room. Twice this much would break threads' small stacks.
 */
void hooks_each_auditor_variable(void (*set)(const char *name, const char *value, void *context),
                                 void *context)
{
    const char *const tunable = "glibc.rtld.optional_static_tls=";
    const char *given = system_variable("GLIBC_TUNABLES");
    AUTO_FREE char *tunables =
        given && strstr(given, tunable)
            ? xstrdup(given)
            : xasprintf("%s%s%s8192", given ? given : "", given ? ":" : "", tunable);
    set("GLIBC_TUNABLES", tunables, context);
    set("ZE_ENABLE_TRACING_LAYER", "1", context);
}
