/* The metrics of one GPU chip, as CUPTI's host functions describe them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/metrics/host.h"

enum {
    METRIC_NAME = 256,
    METRIC_TEXT = 640,
};

enum metric_use {
    /* CUPTI's range profiler. */
    METRICS_PER_LAUNCH,
    /* PM sampling, which has one pass. */
    METRICS_OVER_TIME,
};

struct metric_target {
    /* CUPTI, from dlopen(). */
    void *library;
    /* Such as "GH100", in either case. */
    const char *chip;
    /* The device's counter availability image, or NULL. It must outlive what is made from it. */
    const uint8_t *availability;
    enum metric_use use;
};

struct metric_problem {
    /* For a notice: counter-unknown, counter-unsupported, counter-conflict or counters-failed. */
    const char *id;
    /* The cause and the fix, in lower case and with no full stop, as an error's message. */
    char text[METRIC_TEXT];
};

/* Returns false. */
bool metric_fail(struct metric_problem *problem, const char *id, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Adds to a text of METRIC_TEXT bytes, as far as it fits. */
void metric_append(char *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* With CUPTI's values. */
enum metric_type {
    METRIC_COUNTER,
    METRIC_RATIO,
    METRIC_THROUGHPUT,
    METRIC_TYPE_COUNT,
};

/* All texts that come from a chip last until its deinit. */
struct metric_chip {
    /* In upper case. */
    char name[32];
    struct metric_target target;
    struct metric_host host;
};

/*
 * CUPTI opens libnvperf_host.so and libnvperf_target.so by those names, and may find another
 * release's. This loads the two beside it. Call it before cuptiProfilerInitialize().
 */
void metric_load_companions(void *library);

/* Deinit is due only after a success. */
bool metric_chip_init(struct metric_chip *chip, const struct metric_target *target,
                      struct metric_problem *problem);
void metric_chip_deinit(struct metric_chip *chip);

struct metric_names {
    const char *const *items;
    size_t count;
};

/* All chips that the same library knows. */
struct metric_names metric_chip_others(const struct metric_chip *chip);

/* Base names, such as "dram__bytes_read". A suffix makes one measurable. */
struct metric_names metric_chip_bases(const struct metric_chip *chip, enum metric_type type);

/* Such as ".sum" and ".avg.per_second". They last until the next call. */
struct metric_names metric_chip_suffixes(const struct metric_chip *chip, enum metric_type type,
                                         const char *base);

struct metric_facts {
    /* Never NULL. A plain number has an empty unit. */
    const char *unit, *description;
    enum metric_type type;
};

/* Of a base name or a full one; false if the chip has no such metric. `facts` may be NULL. */
bool metric_chip_describe(const struct metric_chip *chip, const char *name,
                          struct metric_facts *facts);

struct metric_configuration {
    uint8_t *image;
    size_t image_size;
    uint32_t passes;
};

/* Once for each init. Returns a CUptiResult. The caller frees the image, even after a failure. */
int metric_chip_configure(const struct metric_chip *chip, struct metric_names names,
                          struct metric_configuration *configuration);
