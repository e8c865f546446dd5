/* Says what is wrong with a list of metrics that CUPTI refuses with only a number. */
#pragma once

#include "base/metrics/chip.h"

/* For a name that the chip lacks: unknown, or unsupported. `word` is what the user wrote. */
void metric_diagnose_name(const struct metric_chip *chip, const char *word, const char *name,
                          struct metric_problem *problem);

/* For known names that cannot be configured, or that take more passes than they may. */
void metric_diagnose_set(const struct metric_chip *chip, struct metric_names names, bool may_replay,
                         struct metric_problem *problem);
