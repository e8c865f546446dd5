#include "cli/sampling_options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/stalls.h"
#include "base/alloc.h"
#include "base/buffer.h"
#include "base/pattern.h"
#include "base/system.h"
#include "base/units.h"
#include "base/vocabulary.h"

#define TIMEMORY(name) "TIMEMORY_CUPTI_PCSAMPLING_" name

/* `origin` is the flag or the variable that gave the text. */
static struct error *parse_period(const char *origin, const char *text, uint64_t *period)
{
    if (units_parse_count(text, period) && *period >= PC_PERIOD_LEAST &&
        *period <= PC_PERIOD_GREATEST)
        return NULL;
    return error_create("%s takes a period from %d to %d, for a sample every 2^PERIOD cycles, not "
                        "'%s'",
                        origin, PC_PERIOD_LEAST, PC_PERIOD_GREATEST, text);
}

static struct error *resolve_period(struct sampling_options *options)
{
    uint64_t period = PC_PERIOD_DEFAULT;
    const char *inherited = system_variable(TIMEMORY("PERIOD"));
    if (options->period && strcmp(options->period, "on") != 0)
        TRY(parse_period("--pc-sampling", options->period, &period));
    else if (inherited)
        TRY(parse_period(TIMEMORY("PERIOD"), inherited, &period));
    options->period = options->own_period = xasprintf("%" PRIu64, period);
    return NULL;
}

static struct error *read_switch(const char *variable, bool *is_on)
{
    const char *text = system_variable(variable);
    *is_on = false;
    if (text && !units_parse_switch(text, is_on))
        return error_create("%s takes 1 or 0, not '%s'", variable, text);
    return NULL;
}

static struct error *check_batch_size(const char *variable)
{
    const char *text = system_variable(variable);
    uint64_t size;
    if (!text || (units_parse_count(text, &size) && size >= 1 && size <= PC_LARGEST_BATCH))
        return NULL;
    return error_create("%s takes a number from 1 to %d, not '%s'", variable, PC_LARGEST_BATCH,
                        text);
}

/* timemory takes a list of expressions, each of which must match a name's end. */
static char *pattern_of_list(const char *list)
{
    static const char separators[] = "\"',;: ";
    struct buffer pattern = {0};
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        int length = (int)strcspn(list, separators);
        buffer_printf(&pattern, "%s(%.*s)$", pattern.size ? "|" : "", length, list);
        list += length;
    }
    return pattern.size ? buffer_release(&pattern) : NULL;
}

/* Against the reasons of all GPUs. The agent checks again, against the device's own. */
static struct error *check_stalls(const char *origin, const char *text)
{
    regex_t pattern;
    TRY(pattern_compile(origin, text, &pattern));
    bool has_match = false;
    AUTO_BUFFER struct buffer valid = {0};
    for (const struct stall_reason *reason = stall_reasons; reason->name; reason++) {
        AUTO_FREE char *device_name = xasprintf(STALL_NAME_PREFIX "%s", reason->name);
        has_match |= regexec(&pattern, reason->name, 0, NULL, 0) == 0 ||
                     regexec(&pattern, device_name, 0, NULL, 0) == 0;
        buffer_append_item(&valid, ", ", reason->name);
    }
    regfree(&pattern);
    if (has_match)
        return NULL;
    return error_create("%s '%s' matches no stall reason; they are %s", origin, text,
                        buffer_text(&valid));
}

static struct error *resolve_stalls(struct sampling_options *options)
{
    if (options->stalls)
        return check_stalls("--stalls", options->stalls);
    const char *list = system_variable(TIMEMORY("STALL_REASONS"));
    options->stalls = options->own_stalls = list ? pattern_of_list(list) : NULL;
    return options->stalls ? check_stalls(TIMEMORY("STALL_REASONS"), options->stalls) : NULL;
}

struct error *sampling_options_resolve(struct sampling_options *options, bool has_mode_flag,
                                       bool has_stalls_flag)
{
    if (options->period && strcmp(options->period, "off") == 0)
        options->period = NULL;
    if (!options->period && !options->light && !has_mode_flag && !has_stalls_flag)
        return NULL;

    /* The agent and the collector read the first three themselves. */
    bool is_on;
    TRY(check_batch_size(TIMEMORY("NUM_COLLECT")));
    TRY(read_switch(TIMEMORY("PER_LINE"), &is_on));
    TRY(read_switch(TIMEMORY("REGION_TOTALS"), &is_on));
    TRY(read_switch(TIMEMORY("SERIALIZED"), &is_on));
    if (is_on && !has_mode_flag && !system_variable("KERNPATH_PC_MODE"))
        options->mode = SAMPLING_MODE_SERIAL;
    TRY(resolve_period(options));
    return resolve_stalls(options);
}

void sampling_options_deinit(struct sampling_options *options)
{
    free(options->own_period);
    free(options->own_stalls);
}
