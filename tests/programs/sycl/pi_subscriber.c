/* A subscriber from the days of sycl.pi. It prints what it hears there. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <kernpath/subscriber.h>

static void hear(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                 uint64_t instance, const void *name)
{
    (void)parent, (void)event;
    printf("heard %s %s %" PRIu64 "\n", type == XPTI_FUNCTION_BEGIN ? "BEGIN" : "END",
           (const char *)name, instance);
}

void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *stream)
{
    (void)major, (void)minor, (void)version;
    if (strcmp(stream, "sycl.pi") != 0)
        return;
    puts("heard init");
    xptiRegisterCallback(xptiRegisterStream(stream), XPTI_FUNCTION_BEGIN, hear);
    xptiRegisterCallback(xptiRegisterStream(stream), XPTI_FUNCTION_END, hear);
}

void xptiTraceFinish(const char *stream)
{
    if (strcmp(stream, "sycl.pi") == 0)
        puts("heard finish");
}
