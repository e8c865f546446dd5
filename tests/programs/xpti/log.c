/*
 * A subscriber that writes what it hears to NAME.log, where NAME is its own file's, as lines of
 * fields with tabs between. tests/e2e/subscribers.py reads them.
 *
 *     LOG_STREAMS     listens only to streams whose names hold this text
 *     LOG_TYPE        listens only to this type
 *     LOG_SLOW_START  takes a tenth of a second over each announcement
 *     LOG_CALLS_BACK  calls this function of the program's API, with zeros, from every callback
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <kernpath/subscriber.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

static FILE *file;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char streams[16][64];

static const char *file_of(void *function)
{
    Dl_info library;
    return dladdr(function, &library) ? library.dli_fname : "";
}

__attribute__((constructor)) static void open_log(void)
{
    char name[256];
    snprintf(name, sizeof(name), "%s.log", basename(file_of((void *)open_log)));
    file = fopen(name, "ae");
    setlinebuf(file);
    fprintf(file, "dispatcher\t%s\n", file_of((void *)xptiRegisterStream));
}

static void call_back(void)
{
    const char *name = getenv("LOG_CALLS_BACK");
    if (name)
        ((int (*)(long, long, long))dlsym(RTLD_DEFAULT, name))(0, 0, 0);
}

static void print_event(struct xpti_event *event)
{
    const struct xpti_payload *payload = event ? xptiQueryPayload(event) : NULL;
    fprintf(file, "\t%s", payload && payload->name ? payload->name : "");
}

static void print_metadata(struct xpti_event *event)
{
    const struct xpti_metadata_item *item = event ? xptiQueryMetadata(event)->first : NULL;
    for (; item; item = item->next) {
        struct xpti_object value = xptiLookupObject(item->value);
        int length = value.type == XPTI_STRING ? (int)value.size : 0;
        fprintf(file, "\t%s=%.*s", xptiLookupString(item->key), length, length ? value.data : "");
    }
}

/* The name, id, first word of the arguments, result and user data. */
static void print_function(const char *stream, uint16_t type, const void *data)
{
    const struct xpti_function *function = data;
    if (type == XPTI_FUNCTION_BEGIN || type == XPTI_FUNCTION_END) {
        fprintf(file, "\t%s\t\t\t\t", (const char *)data);
    } else if (type == XPTI_FUNCTION_WITH_ARGS_BEGIN || type == XPTI_FUNCTION_WITH_ARGS_END) {
        fprintf(file, "\t%s\t%" PRIu32 "\t", function->name, function->id);
        /* The grid's width follows the kernel. */
        if (strcmp(function->name, "cuLaunchKernel") == 0)
            fprintf(file, "%u", *(const unsigned *)((void *const *)function->arguments + 1));
        fputc('\t', file);
        if (type == XPTI_FUNCTION_WITH_ARGS_END && function->result && !strstr(stream, "sycl.pi"))
            fprintf(file, "%d", *(const int *)function->result);
        fprintf(file, "\t%" PRIuPTR, (uintptr_t)function->user_data);
    } else {
        fputs("\t\t\t\t\t", file);
    }
}

static void hear(const char *stream, uint16_t type, struct xpti_event *parent,
                 struct xpti_event *event, uint64_t instance, const void *data)
{
    pthread_mutex_lock(&lock);
    fprintf(file, "note\t%s\t%u\t%d\t%" PRIu64, stream, type, gettid(), instance);
    print_event(parent);
    print_event(event);
    print_function(stream, type, data);
    print_metadata(event);
    fputc('\n', file);
    pthread_mutex_unlock(&lock);
    call_back();
}

#define EACH_STREAM(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13)
#define DEFINE(index)                                                                              \
    static void hear_##index(uint16_t type, struct xpti_event *parent, struct xpti_event *event,   \
                             uint64_t instance, const void *data)                                  \
    {                                                                                              \
        hear(streams[index], type, parent, event, instance, data);                                 \
    }
#define NAME(index) hear_##index,
EACH_STREAM(DEFINE)
static const xpti_callback callbacks[] = {EACH_STREAM(NAME)};

static xpti_callback callback_for(const char *stream)
{
    size_t index = 0;
    pthread_mutex_lock(&lock);
    while (streams[index][0] && strcmp(streams[index], stream) != 0)
        index++;
    if (index >= ARRAY_LENGTH(callbacks))
        abort();
    if (!streams[index][0])
        snprintf(streams[index], sizeof(streams[index]), "%s", stream);
    pthread_mutex_unlock(&lock);
    return callbacks[index];
}

void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *stream)
{
    const char *wanted = getenv("LOG_STREAMS"), *only = getenv("LOG_TYPE");
    fprintf(file, "init\t%s\t%u\t%u\t%s\n", stream, major, minor, version);
    if (getenv("LOG_SLOW_START"))
        sleep_for(NS_PER_S / 10);
    if (wanted && !strstr(stream, wanted))
        return;
    uint8_t id = xptiRegisterStream(stream);
    xpti_callback callback = callback_for(stream);
    for (int type = 1; type <= XPTI_DIAGNOSTICS; type++) {
        if (!only || strtol(only, NULL, 10) == type)
            xptiRegisterCallback(id, (uint16_t)type, callback);
    }
}

void xptiTraceFinish(const char *stream)
{
    fprintf(file, "finish\t%s\n", stream);
}
