#include "base/vocabulary.h"

#include "base/macros.h"

#define NAME_OF(names, value) ((value) < ARRAY_LENGTH(names) ? (names)[value] : "unknown")

const struct device_limits unknown_device_limits = {
    NONE64, NONE64, NONE64, NONE64, NONE64, NONE64, NONE64,
    NONE64, NONE64, NONE64, NONE64, NONE64, NONE64,
};

const struct launch_shape unknown_launch_shape = {
    {NONE32, NONE32, NONE32}, {NONE32, NONE32, NONE32}, NONE32, NONE32, NONE32, NONE32,
};

const struct collective unknown_collective = {
    NONE64, NONE64, NONE64, COLLECTIVE_UNKNOWN, NONE32, NONE32, NONE32, 0, 0,
};

#define SOURCE_NAME(id, name, ...) name,

const char *source_name(uint32_t source)
{
    static const char *const names[SOURCE_COUNT] = {EACH_SOURCE(SOURCE_NAME)};
    return NAME_OF(names, source);
}

const char *function_class_name(uint32_t function_class)
{
    static const char *const names[CLASS_COUNT] = {"other", "launch",  "copy", "allocate",
                                                   "free",  "compile", "wait", "signal"};
    return NAME_OF(names, function_class);
}

const char *work_kind_name(uint32_t kind)
{
    static const char *const names[WORK_KIND_COUNT] = {"kernel", "copy", "fill", "graph"};
    return NAME_OF(names, kind);
}

const char *direction_name(uint32_t direction)
{
    static const char *const names[DIRECTION_COUNT] = {"unknown", "h2d", "d2h", "d2d",
                                                       "p2p",     "h2h", "set"};
    return NAME_OF(names, direction);
}

const char *memory_kind_name(uint32_t kind)
{
    static const char *const names[MEMORY_KIND_COUNT] = {"unknown", "pageable", "pinned", "device",
                                                         "array",   "managed",  "pool",   "mapped"};
    return NAME_OF(names, kind);
}

const char *loss_cause_name(uint32_t cause)
{
    static const char *const names[LOSS_CAUSE_COUNT] = {
        "ring-full",         "no-ring",          "out-of-memory",      "vendor-dropped",
        "unreadable-record", "untimed-work",     "impossible-time",    "launch-without-work",
        "work-without-call", "samples-dropped",  "sample-buffer-full", "forked-child",
        "forked-regions",    "counters-missing", "metric-buffer-full",
    };
    return NAME_OF(names, cause);
}

const char *collective_operation_name(uint32_t operation)
{
    static const char *const names[COLLECTIVE_OPERATION_COUNT] = {
        "unknown", "all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast",
        "reduce",  "gather",     "scatter",    "send",           "receive",
    };
    return NAME_OF(names, operation);
}
