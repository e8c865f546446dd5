// A subscriber as oneAPI's users write them, with its headers and nothing of kernpath's.
#include <cstdio>
#include <string>

#include <xpti/xpti_trace_framework.h>

static void on_begin(uint16_t, xpti::trace_event_data_t *parent, xpti::trace_event_data_t *,
                     uint64_t, const void *name)
{
    std::fprintf(stderr, "heard %s under %s\n", static_cast<const char *>(name),
                 xptiQueryPayload(parent)->name);
}

void xptiTraceInit(unsigned, unsigned, const char *, const char *stream)
{
    if (std::string(stream) == "sycl.experimental.cuda.call")
        xptiRegisterCallback(xptiRegisterStream(stream), xpti::trace_function_begin, on_begin);
}

void xptiTraceFinish(const char *)
{
}
