/*
 * An XPTI subscriber that counts a program's GPU API calls by name, and prints the counts on
 * stderr.
 *
 *     kernpath record --subscriber build/examples/libcount_calls.so -- build/examples/heat-opencl
 */
#include <kernpath/subscriber.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_FUNCTIONS = 2048
};

/* Callbacks come on every thread that calls the API. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char name[96];
    unsigned long calls;
} functions[MAX_FUNCTIONS];
static size_t function_count;

static void on_call(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                    uint64_t instance, const void *name)
{
    (void)type, (void)parent, (void)event, (void)instance;
    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (i < function_count && strcmp(functions[i].name, name) != 0)
        i++;
    if (i == function_count && i < MAX_FUNCTIONS)
        snprintf(functions[function_count++].name, sizeof(functions[i].name), "%s",
                 (const char *)name);
    if (i < function_count)
        functions[i].calls++;
    pthread_mutex_unlock(&lock);
}

static bool is_call_stream(const char *stream)
{
    const char *suffix = strrchr(stream, '.');
    return suffix && (strcmp(suffix, ".call") == 0 || strcmp(suffix, ".pi") == 0);
}

void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *stream)
{
    (void)major, (void)minor, (void)version;
    if (is_call_stream(stream))
        xptiRegisterCallback(xptiRegisterStream(stream), XPTI_FUNCTION_BEGIN, on_call);
}

void xptiTraceFinish(const char *stream)
{
    if (!is_call_stream(stream))
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < function_count; i++) {
        fprintf(stderr, "%10lu %s\n", functions[i].calls, functions[i].name);
        functions[i].calls = 0;
    }
    function_count = 0;
    pthread_mutex_unlock(&lock);
}
