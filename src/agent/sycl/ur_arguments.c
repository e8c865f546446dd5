/*
 * UR's structures are no stable ABI: they change even while its version stays. So the table that
 * was generated from ur_api.h serves a function only if the versions are equal and the program's
 * own loader prints the same parameters for it. Otherwise, and in a build that had no header, that
 * loader prints the arguments, which is slower and gives one text.
 */
#include "agent/sycl/ur_arguments.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/settings.h"
#include "agent/sycl/plain_arguments.h"
#if HAVE_UR
#include "agent/tables/ur.h"
#endif

#define ASAN_LENIENCE "alloc_dealloc_mismatch=0"

enum {
    MAX_PARAMETERS = 64,
    KNOWN_RESULTS = 128,
};

/* Constant once ur_arguments_open() has returned. Each may be NULL. */
static const struct api_table *table;
/* Both return 0 for success, and fail if the text does not fit. */
static int32_t (*print_parameters)(uint32_t function, const void *parameters, char *text,
                                   size_t room, size_t *size);
static int32_t (*print_result)(int32_t result, char *text, size_t room, size_t *size);

/* Intel's loader gives free() the strings that it got from `new`, and AddressSanitizer aborts. */
static bool printing_would_abort(void)
{
    const char *options = getenv("ASAN_OPTIONS");
    return dlsym(dlopen(NULL, RTLD_LAZY), "__asan_init") &&
           !(options && strstr(options, ASAN_LENIENCE));
}

void ur_arguments_open(unsigned major, unsigned minor)
{
    void *loader = dlopen("libur_loader.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (loader && !printing_would_abort()) {
        print_parameters = (__typeof__(print_parameters))dlsym(loader, "urPrintFunctionParams");
        print_result = (__typeof__(print_result))dlsym(loader, "urPrintResult");
    }
#if HAVE_UR
    if (major == UR_MAJOR && minor == UR_MINOR)
        table = &ur_table;
#endif
    if (agent_settings.api == API_ARGS && !print_parameters)
        agent_notice(SEVERITY_WARNING, "ur-arguments",
                     "calls to Unified Runtime %u.%u show without arguments: %s", major, minor,
                     loader && printing_would_abort()
                         ? "add " ASAN_LENIENCE " to ASAN_OPTIONS to see them"
                         : "the program has no libur_loader.so.0 that tells their layout");
}

/* Has the loader print a call whose arguments are all zero: ".hQueue = nullptr, .size = 0". */
static bool loader_agrees(uint32_t number, const struct api_function *layout)
{
    static const uint64_t zeros[32];
    const void *parameters[MAX_PARAMETERS];
    char printed[UR_MAX_TEXT];
    for (size_t i = 0; i < MAX_PARAMETERS; i++)
        parameters[i] = zeros;
    if (print_parameters(number, (const void *)parameters, printed, sizeof(printed), NULL) != 0)
        return false;

    const struct api_type *type = &table->types[layout->parameters];
    size_t matched = 0;
    int depth = 0;
    for (const char *text = printed; *text; text++) {
        depth += (*text == '{') - (*text == '}');
        if (depth || *text != '.' || (text > printed && text[-1] != ' '))
            continue;
        if (matched == type->member_count)
            return false;
        const char *name = table->names + table->members[type->first_member + matched++].name;
        if (strncmp(text + 1, name, strlen(name)) != 0 || text[1 + strlen(name)] != ' ')
            return false;
    }
    return matched == type->member_count;
}

static COLD void check_layout(struct sycl_function *function, const struct xpti_function *call)
{
    const struct api_function *layout = table ? api_function_named(table, call->name) : NULL;
    if (layout && layout->parameters && loader_agrees(call->id, layout))
        function->layout = layout;
    function->is_checked = true;
}

static void describe_as_text(struct ur_arguments *arguments, const struct xpti_function *call,
                             bool is_end)
{
    /* The loader reads outputs too, so it has to wait for the end. */
    char *printed = arguments->room;
    if (is_end && print_parameters(call->id, call->arguments, printed, UR_MAX_TEXT, NULL) != 0)
        memcpy(printed, "...", sizeof("..."));
    arguments->text = printed;
    arguments->call = plain_text_call(&arguments->text);
}

inline void ur_arguments_describe(struct ur_arguments *arguments, struct sycl_function *function,
                                  const struct xpti_function *call, bool is_end)
{
    arguments->call = (struct api_call){0};
    if (agent_settings.api != API_ARGS || !print_parameters || !call->arguments)
        return;
    if (!function->is_checked)
        check_layout(function, call);
    const struct api_function *layout = function->layout;
    if (layout)
        arguments->call =
            (struct api_call){.table = table, .function = layout, .parameters = call->arguments};
    else
        describe_as_text(arguments, call, is_end);
}

static COLD uint32_t define_result(int32_t result)
{
    char name[128];
    if (result == 0)
        return define_string("UR_RESULT_SUCCESS");
    if (!print_result || print_result(result, name, sizeof(name), NULL) != 0 || name[0] != 'U')
        snprintf(name, sizeof(name), "error %d", result);
    return define_string(name);
}

uint32_t ur_result_name(int32_t result)
{
    static _Atomic uint32_t known[KNOWN_RESULTS];
    if (result < 0 || result >= KNOWN_RESULTS)
        return define_result(result);
    if (!known[result])
        known[result] = define_result(result);
    return known[result];
}
