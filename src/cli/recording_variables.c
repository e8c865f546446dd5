/* The variables that make a program record itself, and those of others that stand in the way. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hooks.h"
#include "base/system.h"
#include "base/xpti.h"
#include "cli/message.h"
#include "cli/recording.h"
#include "cli/subscribers.h"
#include "collector/steering.h"

static bool wants(const struct recording *recording, const struct hook *hook)
{
    return hook->source == SOURCE_COUNT || recording->sources & 1U << hook->source;
}

/* With either of these a SYCL runtime turns its streams off, and says nothing. */
static bool warn_of_xpti_variables(void)
{
    const char *dispatcher = system_variable(XPTI_DISPATCHER_VARIABLE);
    if (!xpti_is_enabled_by_environment())
        message_print("warning: %s=%s hides SYCL's calls; unset it", XPTI_ENABLE_VARIABLE,
                      system_variable(XPTI_ENABLE_VARIABLE));
    else if (dispatcher && *dispatcher == '/' && access(dispatcher, R_OK) != 0)
        message_print("warning: %s=%s cannot be read, which hides SYCL's calls; unset it",
                      XPTI_DISPATCHER_VARIABLE, dispatcher);
    else
        return false;
    return true;
}

bool recording_warn_of_conflicts(const struct recording *recording)
{
    bool any = recording->sources & SYCL_SOURCES && warn_of_xpti_variables();
    for (const struct hook *hook = hooks; hook->variable; hook++) {
        AUTO_FREE char *conflict = wants(recording, hook) ? hook_conflict(hook) : NULL;
        if (conflict)
            message_print("warning: %s", conflict);
        any |= conflict != NULL;
    }
    return any;
}

/* Without its tracing layer, Unified Runtime announces ur.call and sends nothing. */
static char *ur_layers_with_tracing(void)
{
    const char *layers = system_variable("UR_ENABLE_LAYERS");
    if (layers && strstr(layers, "UR_LAYER_TRACING"))
        return xstrdup(layers);
    return xasprintf("%s%sUR_LAYER_TRACING", layers ? layers : "", layers ? ";" : "");
}

/* Any subscriber makes a SYCL runtime slower, so the agent becomes one only when it must. */
static void each_xpti_variable(const struct recording *recording,
                               void (*set)(const char *name, const char *value, void *context),
                               void *context)
{
    const char *given = recording->options.subscribers;
    if (!given && !recording->inherited_subscribers && !(recording->sources & SYCL_SOURCES)) {
        if (system_variable(XPTI_SUBSCRIBERS_VARIABLE))
            set(XPTI_SUBSCRIBERS_VARIABLE, "", context);
        return;
    }
    AUTO_FREE char *all =
        subscribers_join(recording->agent, given, recording->inherited_subscribers);
    set(XPTI_SUBSCRIBERS_VARIABLE, all, context);
    /* The bare name lets a program find its own. */
    const char *dispatcher = system_variable(XPTI_DISPATCHER_VARIABLE);
    set(XPTI_DISPATCHER_VARIABLE, dispatcher ? dispatcher : XPTI_DISPATCHER_FILE_NAME, context);
    const char *enable = system_variable(XPTI_ENABLE_VARIABLE);
    set(XPTI_ENABLE_VARIABLE, enable ? enable : "1", context);
    AUTO_FREE char *layers = ur_layers_with_tracing();
    set("UR_ENABLE_LAYERS", layers, context);
}

void recording_each_variable(const struct recording *recording, bool has_wrapper,
                             void (*set)(const char *name, const char *value, void *context),
                             void *context)
{
    for (const struct hook *hook = hooks; hook->variable; hook++) {
        AUTO_FREE char *conflict = hook_conflict(hook);
        AUTO_FREE char *value =
            hook_value_with(hook, wants(recording, hook) ? recording->agent : NULL);
        if (!conflict && (wants(recording, hook) || hook_is_set(hook)))
            set(hook->variable, value, context);
    }
    for (const struct option_spec *option = recording_option_table; option->name; option++) {
        AUTO_FREE char *name = option_variable(option);
        AUTO_FREE char *value = option_format(option, &recording->options);
        AUTO_FREE char *usual = option_format(option, &recording_defaults);
        if (value && (!usual || strcmp(value, usual) != 0))
            set(name, value, context);
        else if (getenv(name))
            set(name, "", context);
    }
    if (recording->sources & 1U << SOURCE_LEVEL_ZERO)
        hooks_each_auditor_variable(set, context);
    each_xpti_variable(recording, set, context);
    AUTO_FREE char *now = xasprintf("%" PRIu64 "ns", clock_read(CLOCK_REALTIME));
    bool has_origin = has_wrapper && (recording->options.delay || recording->options.duration);
    if (has_origin || getenv(STEERING_ORIGIN_VARIABLE))
        set(STEERING_ORIGIN_VARIABLE, has_origin ? now : "", context);
    if (has_wrapper || getenv("KERNPATH_WRAPPER"))
        set("KERNPATH_WRAPPER", has_wrapper ? "1" : "", context);
}
