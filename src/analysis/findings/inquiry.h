/* All that the rules may look at, gathered once, and the means to report what they find. */
#pragma once

#include "analysis/amount.h"
#include "analysis/findings/finding.h"
#include "analysis/findings/kernel_facts.h"
#include "analysis/findings/suspects.h"
#include "analysis/holdings.h"
#include "analysis/ranks/job.h"
#include "analysis/table.h"

/* Memory of one process that grew all through its steps. */
struct leak {
    struct memory_space space;
    /* The path of the line that grew most, and its growth. */
    uint32_t stack;
    uint64_t line_growth_bytes;
    uint64_t steps;
};

struct inquiry {
    struct run *run;
    struct suspects suspects;
    ARRAY(struct leak) leaks;
    struct kernel_list kernels;
    struct job job;
    /* The sums of the processes' books. */
    uint64_t loop_ns, held_up_ns;
    /* So that the words can suit the program. */
    bool uses_python, uses_pytorch;
    struct folder folder;

    /* For inquiry_report(): the rule that is running, and the kernels that have a finding. */
    const char *id, *title;
    struct table *table;
    struct map named_kernels;
};

/* Sweeps the run. `step_region` is --step, or NULL. */
void inquiry_init(struct inquiry *inquiry, struct run *run, const char *step_region);
void inquiry_deinit(struct inquiry *inquiry);

/*
 * Adds the finding under the running rule's id and title. A kernel keeps only its first, since each
 * would claim the same time.
 */
void inquiry_report(struct inquiry *inquiry, struct finding finding);

/* A finding with the suspect's stack, kernel and gain. */
struct finding inquiry_finding_of(const struct inquiry *inquiry, const struct suspect *suspect);

/* These give texts that live as long as the run. */
const char *inquiry_text(struct inquiry *inquiry, const char *format, ...) PRINTF_LIKE(2, 3);
/* `general`, and then `pytorch` if the program uses it. */
const char *inquiry_advice(struct inquiry *inquiry, const char *general, const char *pytorch);
/* "train.py:42" for the user's innermost frame, or else its function. */
const char *inquiry_line(struct inquiry *inquiry, uint32_t path);

static inline struct amount time_text(uint64_t ns)
{
    return amount_time(ns, false);
}
