/* What every call goes through: the lock, the log, and failures on request. */
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"

struct settings settings;
bool has_refused_a_release;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *current_function;
static int log_file = -1;

static struct {
    /* NULL for any, but not both. */
    const char *function, *caller;
    uint64_t skip, count;
} failure;

static uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 0) : otherwise;
}

__attribute__((constructor)) static void read_settings(void)
{
    settings = (struct settings){
        .device_count = number_from("ZE_DOUBLE_DEVICES", 1),
        .ticks_per_s = number_from("ZE_DOUBLE_TICKS_PER_S", 25000000),
        .first_tick = number_from("ZE_DOUBLE_FIRST_TICK", 0x712345678),
        .query_ns = number_from("ZE_DOUBLE_QUERY_NS", 2000),
        .kernel_bits = number_from("ZE_DOUBLE_KERNEL_BITS", 32),
        .global_bits = number_from("ZE_DOUBLE_GLOBAL_BITS", 36),
        .reuses_handles = number_from("ZE_DOUBLE_REUSE_HANDLES", 0),
        .is_lenient = number_from("ZE_DOUBLE_LENIENT", 0),
    };
    failure.function = getenv("ZE_DOUBLE_FAIL");
    failure.caller = getenv("ZE_DOUBLE_FAIL_CALLER");
    failure.skip = number_from("ZE_DOUBLE_FAIL_SKIP", 0);
    failure.count = number_from("ZE_DOUBLE_FAIL_COUNT", UINT64_MAX);
    const char *path = getenv("ZE_DOUBLE_LOG");
    if (path)
        log_file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    settings.has_log = log_file >= 0;
    device_clock_start();
}

/* The tracing layer's callbacks return before the program's own call goes on to the driver. */
static bool is_agent_calling(const char *function)
{
    /* The agent only passes these on. */
    if (strncmp(function, "zeInit", strlen("zeInit")) == 0)
        return false;
    void *frames[16];
    int count = backtrace(frames, ARRAY_LENGTH(frames));
    for (int i = 0; i < count; i++) {
        Dl_info module;
        if (dladdr(frames[i], &module) && strstr(module.dli_fname, "libkernpath-agent"))
            return true;
    }
    return false;
}

static bool may_fail(void)
{
    return failure.function || failure.caller;
}

static bool should_fail(const char *function, const char *caller)
{
    if (!may_fail() || (failure.function && strcmp(failure.function, function) != 0) ||
        (failure.caller && strcmp(failure.caller, caller) != 0))
        return false;
    if (failure.skip) {
        failure.skip--;
        return false;
    }
    if (!failure.count)
        return false;
    failure.count--;
    has_refused_a_release |= strstr(function, "Destroy") || strstr(function, "Free");
    return true;
}

ze_result_t call_enter(const char *function)
{
    bool is_watched = settings.has_log || may_fail();
    const char *caller = is_watched && is_agent_calling(function) ? "agent" : "program";
    pthread_mutex_lock(&lock);
    current_function = "on the device";
    engines_advance();
    current_function = function;
    if (!is_watched)
        return ZE_RESULT_SUCCESS;
    bool fails = should_fail(function, caller);
    log_line("%s %s %s\n", fails ? "failure" : "call", caller, function);
    return fails ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY : ZE_RESULT_SUCCESS;
}

void call_leave(const ze_result_t *entered)
{
    (void)entered;
    pthread_mutex_unlock(&lock);
}

void call_pause(uint64_t ns)
{
    const char *function = current_function;
    pthread_mutex_unlock(&lock);
    /* A shorter sleep would take longer than was asked. */
    if (ns > 50 * NS_PER_US)
        sleep_for(ns);
    pthread_mutex_lock(&lock);
    current_function = function;
}

ze_result_t violation(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "ze-double: VIOLATION: %s: %s\n", current_function, text);
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

void log_line(const char *format, ...)
{
    if (!settings.has_log)
        return;
    va_list arguments;
    va_start(arguments, format);
    vdprintf(log_file, format, arguments);
    va_end(arguments);
}

void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        abort();
    return memory;
}

void *duplicate(const void *data, size_t bytes)
{
    return data && bytes ? memcpy(allocate(bytes), data, bytes) : NULL;
}
