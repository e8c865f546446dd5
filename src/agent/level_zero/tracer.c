/*
 * The layer tells a callback nothing about the function, so each has a generated prologue that adds
 * its number. Functions that the loader has and the table lacks take the spare ones. An epilogue
 * needs no number. The layer does not trace a call that is made during another, so a thread has one
 * open.
 */
#include "agent/level_zero/tracer.h"

#include <level_zero/layers/zel_tracing_register_cb.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/level_zero/functions.h"
#include "agent/level_zero/timeline.h"
#include "agent/publish/publish.h"
#include "agent/settings.h"
#include "agent/tables/level_zero.h"

typedef ze_result_t registrar_function(zel_tracer_handle_t tracer, zel_tracer_reg_t place,
                                       l0_callback *callback);

struct registration {
    uint32_t next_spare;
    bool is_heard;
    ze_result_t result;
};

/* Constant once the tracer is enabled. */
static struct l0_function functions[L0_PROLOGUE_COUNT];
static zel_tracer_handle_t tracer;

static _Thread_local struct tracer_state {
    struct l0_call call;
    bool is_watched;
} thread_state;

void l0_tracer_prologue(uint32_t number, void *parameters, void **open_call)
{
    struct tracer_state *state = &thread_state;
    struct l0_function *function = &functions[number];
    if (function->is_plain ? !l0_plain_call_begin(function)
                           : !l0_call_begin(&state->call, function, parameters))
        return;
    *open_call = &state->call;
    if (UNLIKELY(!state->is_watched)) {
        state->is_watched = true;
        l0_timeline_watch_thread();
    }
}

static void epilogue(void *parameters, ze_result_t result, void *unused, void **open_call)
{
    (void)parameters;
    (void)unused;
    if (*open_call)
        l0_call_end(*open_call, result);
}

static void plain_epilogue(void *parameters, ze_result_t result, void *unused, void **open_call)
{
    (void)parameters;
    (void)unused;
    if (*open_call)
        l0_plain_call_end(result);
}

void l0_function_init(struct l0_function *function, const char *name)
{
    const struct api_function *in_table = api_function_named(&level_zero_table, name);
    const struct l0_hooks *hooks = l0_hooks_of(name);
    *function = (struct l0_function){
        .name = name,
        .hooks = hooks,
        .in_table = in_table,
        .is_recorded = hooks->function_class != CLASS_OTHER || agent_settings.api != API_WORK,
        .cannot_fail = strcmp(name, "zeDriverGetDefaultContext") == 0,
    };
    if (in_table) {
        function->number = (uint32_t)(in_table - level_zero_table.functions);
        function->takes_kernel = api_kernel_parameter(&level_zero_table, in_table) != NULL;
    }
}

/* NULL if there is no room for it. */
static struct l0_function *add_function(const char *name, struct registration *registration)
{
    const struct api_function *in_table = api_function_named(&level_zero_table, name);
    uint32_t number =
        in_table ? (uint32_t)(in_table - level_zero_table.functions) : registration->next_spare++;
    if (number >= L0_PROLOGUE_COUNT)
        return NULL;
    name = in_table ? api_function_name(&level_zero_table, in_table) : strdup(name);
    if (!name)
        return NULL;
    l0_function_init(&functions[number], name);
    functions[number].number = number;
    return &functions[number];
}

static void register_function(const char *name, void *symbol, void *context)
{
    struct registration *registration = context;
    /* The auditor brings these. */
    if (strcmp(name, "zeInit") == 0 || strcmp(name, "zeInitDrivers") == 0)
        return;
    struct l0_function *function = add_function(name, registration);
    if (!function) {
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-too-new",
                     "%s and other new Level Zero functions are not traced; build kernpath with "
                     "newer headers",
                     name);
        return;
    }
    const struct l0_hooks *hooks = function->hooks;
    bool is_followed = hooks->before || hooks->after || registration->is_heard;
    if (!function->is_recorded && !is_followed)
        return;
    function->is_plain = !is_followed && hooks->function_class == CLASS_OTHER &&
                         agent_settings.api != API_ARGS && !function->cannot_fail;
    /* The epilogue first: a prologue alone would leave calls open. */
    registrar_function *registrar = symbol;
    ze_result_t result =
        registrar(tracer, ZEL_REGISTER_EPILOGUE, function->is_plain ? plain_epilogue : epilogue);
    if (result == ZE_RESULT_SUCCESS)
        result = registrar(tracer, ZEL_REGISTER_PROLOGUE, l0_prologue_of(function->number));
    if (result != ZE_RESULT_SUCCESS)
        registration->result = result;
}

static bool check(const char *step, ze_result_t result)
{
    if (result != ZE_RESULT_SUCCESS)
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-tracer",
                     "Level Zero is not recorded: %s gave %s; check that the loader's own "
                     "libze_tracing_layer.so.1 is installed and ZE_ENABLE_TRACING_LAYER is 1",
                     step, l0_result_text(result));
    return result == ZE_RESULT_SUCCESS;
}

/* If a script has unset the variable, a new loader makes a tracer that never hears anything. */
static ze_result_t enable_layer(void)
{
    const char *setting = getenv("ZE_ENABLE_TRACING_LAYER");
    ze_result_t (*enable)(void) = l0_loader_symbol("zelEnableTracingLayer");
    return enable && !(setting && strcmp(setting, "1") == 0) ? enable() : ZE_RESULT_SUCCESS;
}

bool l0_tracer_start(void)
{
    const zel_tracer_desc_t description = {ZEL_STRUCTURE_TYPE_TRACER_EXP_DESC, NULL, functions};
    if (!check("zelEnableTracingLayer", enable_layer()) ||
        !check("zelTracerCreate", ze.zelTracerCreate(&description, &tracer)))
        return false;
    struct registration registration = {
        .next_spare = level_zero_table.function_count,
        .is_heard = publish_is_heard(PUBLISH_LEVEL_ZERO),
    };
    l0_loader_each_function(register_function, &registration);
    return check("registering a callback", registration.result) &&
           check("zelTracerSetEnabled", ze.zelTracerSetEnabled(tracer, true));
}

void l0_tracer_stop(void)
{
    if (l0_timeline_lock()) {
        ze.zelTracerSetEnabled(tracer, false);
        l0_timeline_unlock();
    }
}
