/* Questions about hardware counters. Each is put to CUPTI in a child process, as probe.h says. */
#pragma once

#include "base/error.h"
#include "base/metrics/chip.h"

struct counter_question {
    /* The CUPTI library, or NULL to search. */
    const char *cupti;
    /* NULL for the chip of this machine's first GPU. */
    const char *chip;
    /* As --counters takes it, or NULL for every base name. */
    const char *list;
    bool may_replay;
};

struct probed_counter {
    const char *name, *unit, *description;
};

struct counter_answer {
    char chip[32];
    /* 0 without a list. */
    uint32_t passes;
    /* As in struct metric_set. */
    char warnings[METRIC_TEXT];
    /* After an error: the program would meet it too, whichever CUPTI it brings. */
    bool is_refusal;
    /* The machine has GPUs with another chip too. */
    bool has_other_chips;
    struct probed_counter *counters;
    size_t count;
    /* What the counters' texts point into. */
    void *storage;
};

/* Deinit is due even after an error. */
struct error *probe_counters(const struct counter_question *question,
                             struct counter_answer *answer);
void counter_answer_deinit(struct counter_answer *answer);
