/*
 * CUPTI's host functions for metrics, from release 12.6 on. Their own header is not valid C, and a
 * build without CUDA can still list counters, so the layouts are repeated here. Each function takes
 * one structure and returns a CUptiResult.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct host_header {
    /* Up to the end of the last member, without padding. */
    size_t size;
    void *unused;
};

#define HOST_HEADER(type, last)                                                                    \
    .header = {.size = offsetof(struct type, last) + sizeof(__typeof__(((struct type *)0)->last))}

enum {
    HOST_UNKNOWN_CHIP = 46
};

struct host_initialize {
    struct host_header header;
    /* An enum metric_use, which has CUPTI's values. */
    int use;
    const char *chip;
    const uint8_t *availability;
    void *object;
};

struct host_deinitialize {
    struct host_header header;
    void *object;
};

struct host_chips {
    struct host_header header;
    size_t count;
    const char *const *names;
};

struct host_base_metrics {
    struct host_header header;
    void *object;
    int type;
    const char *const *names;
    size_t count;
};

struct host_submetrics {
    struct host_header header;
    void *object;
    int type;
    const char *name;
    size_t count;
    const char *const *suffixes;
};

struct host_properties {
    struct host_header header;
    void *object;
    const char *name, *description, *hardware_unit, *unit;
    int type;
};

struct host_evaluate {
    struct host_header header;
    void *object;
    const uint8_t *data;
    size_t size, index;
    const char *const *names;
    size_t count;
    double *values;
};

struct host_add_metrics {
    struct host_header header;
    void *object;
    const char *const *names;
    size_t count;
};

struct host_image_size {
    struct host_header header;
    void *object;
    size_t size;
};

struct host_image {
    struct host_header header;
    void *object;
    size_t size;
    uint8_t *image;
};

struct host_passes {
    struct host_header header;
    size_t size;
    const uint8_t *image;
    size_t passes;
};

/* Each name follows "cuptiProfilerHost". */
#define HOST_FUNCTIONS(X)                                                                          \
    X(Initialize, host_initialize)                                                                 \
    X(Deinitialize, host_deinitialize)                                                             \
    X(GetSupportedChips, host_chips)                                                               \
    X(GetBaseMetrics, host_base_metrics)                                                           \
    X(GetSubMetrics, host_submetrics)                                                              \
    X(GetMetricProperties, host_properties)                                                        \
    X(EvaluateToGpuValues, host_evaluate)                                                          \
    X(ConfigAddMetrics, host_add_metrics)                                                          \
    X(GetConfigImageSize, host_image_size)                                                         \
    X(GetConfigImage, host_image)                                                                  \
    X(GetNumOfPasses, host_passes)

struct metric_host {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE(name, type) int (*name)(struct type *);
    HOST_FUNCTIONS(DECLARE)
#undef DECLARE
    void *object;
};
