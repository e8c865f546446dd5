#include "import/torch/names.h"

#include <fnmatch.h>
#include <string.h>

#include "base/macros.h"
#include "base/prefix.h"

struct call_meaning torch_call_meaning(const char *name)
{
    /* The first match counts. */
    static const struct {
        const char *pattern;
        struct call_meaning meaning;
    } rules[] = {
        {"*GraphLaunch*", {CLASS_LAUNCH, CALL_REPLAYS_GRAPH}},
        {"*Graph@(Instantiate|ExecUpdate|Upload)*", {CLASS_COMPILE, CALL_PLAIN}},
        {"*Graph*", {CLASS_OTHER, CALL_PLAIN}},
        {"*StreamBeginCapture*", {CLASS_OTHER, CALL_BEGINS_CAPTURE}},
        {"*StreamEndCapture*", {CLASS_OTHER, CALL_ENDS_CAPTURE}},
        {"*@(Launch*Kernel|KernelLaunch)*", {CLASS_LAUNCH, CALL_PLAIN}},
        {"*Mem@(cpy|set|oryCopy|oryFill)*", {CLASS_COPY, CALL_PLAIN}},
        {"*@(Malloc|MemAlloc|HostAlloc|HostRegister|MemCreate)*", {CLASS_ALLOCATE, CALL_PLAIN}},
        {"*@(Free|HostUnregister|MemRelease)*", {CLASS_FREE, CALL_PLAIN}},
        {"*@(Module|Library)Load*", {CLASS_COMPILE, CALL_PLAIN}},
        {"*EventRecord*", {CLASS_SIGNAL, CALL_PLAIN}},
        {"*StreamWaitEvent*", {CLASS_WAIT, CALL_MAKES_STREAM_WAIT}},
        {"*Synchronize*", {CLASS_WAIT, CALL_BLOCKS}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        if (fnmatch(rules[i].pattern, name, FNM_EXTMATCH) == 0)
            return rules[i].meaning;
    }
    return (struct call_meaning){CLASS_OTHER, CALL_PLAIN};
}

/* Of the word after `mark`. */
static enum memory_kind memory_after(const char *name, const char *mark)
{
    static const char *const words[] = {
        [MEMORY_PAGEABLE] = "Pageable", [MEMORY_PINNED] = "Pinned",   [MEMORY_DEVICE] = "Device",
        [MEMORY_ARRAY] = "Array",       [MEMORY_MANAGED] = "Managed",
    };
    const char *found = strstr(name, mark);
    for (size_t kind = MEMORY_PAGEABLE; found && kind < ARRAY_LENGTH(words); kind++) {
        if (has_prefix(found + strlen(mark), words[kind]))
            return (enum memory_kind)kind;
    }
    return MEMORY_UNKNOWN;
}

/* "HtoD", or "H2D" from Intel's plug-in. Arrays are on the device, and M is the host's memory. */
static enum direction direction_of(const char *word)
{
    const char *to = strncmp(word + 1, "to", 2) == 0 ? word + 3 : word[1] == '2' ? word + 2 : "";
    if (!*to || !strchr("HMDAP", *word) || !strchr("HMDAP", *to))
        return DIRECTION_NONE;
    if (*word == 'P')
        return DIRECTION_PEER_TO_PEER;
    bool is_to_host = strchr("HM", *to);
    if (strchr("HM", *word))
        return is_to_host ? DIRECTION_HOST_TO_HOST : DIRECTION_HOST_TO_DEVICE;
    return is_to_host ? DIRECTION_DEVICE_TO_HOST : DIRECTION_DEVICE_TO_DEVICE;
}

void torch_describe_copy(const char *name, struct trace_work *work)
{
    const char *space = strchr(name, ' ');
    work->direction = space && space[1] ? direction_of(space + 1) : DIRECTION_NONE;
    work->from_memory = memory_after(name, "(");
    work->to_memory = memory_after(name, "-> ");
}

enum collective_operation torch_collective_operation(const char *name)
{
    /* The first match counts. A barrier is an all-reduce of one element. */
    static const struct {
        const char *pattern;
        enum collective_operation operation;
    } rules[] = {
        {"*@(all?(_)reduce|barrier)*", COLLECTIVE_ALL_REDUCE},
        {"*all?(_)gather*", COLLECTIVE_ALL_GATHER},
        {"*reduce_scatter*", COLLECTIVE_REDUCE_SCATTER},
        {"*all?(_)to?(_)all*", COLLECTIVE_ALL_TO_ALL},
        {"*broadcast*", COLLECTIVE_BROADCAST},
        {"*reduce*", COLLECTIVE_REDUCE},
        {"gather", COLLECTIVE_GATHER},
        {"scatter", COLLECTIVE_SCATTER},
        {"send", COLLECTIVE_SEND},
        {"recv", COLLECTIVE_RECEIVE},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        if (fnmatch(rules[i].pattern, name, FNM_EXTMATCH) == 0)
            return rules[i].operation;
    }
    return COLLECTIVE_UNKNOWN;
}

uint32_t torch_element_size(const char *type)
{
    static const char *const patterns[] = {
        "@(Byte|Char|Bool|Float8_*)",
        "@(Short|UInt16|Half|BFloat16)",
        "@(Int|UInt32|Float|ComplexHalf)",
        "@(Long|UInt64|Double|ComplexFloat)",
        "ComplexDouble",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        if (fnmatch(patterns[i], type, FNM_EXTMATCH) == 0)
            return 1U << i;
    }
    return 0;
}
