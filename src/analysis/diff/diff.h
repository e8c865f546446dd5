/* What changed from one run, or set of runs, to another. docs/diff.md has the rules. */
#pragma once

#include "analysis/diff/pairing.h"
#include "analysis/table.h"

/* In the order of --metric's words. */
enum metric {
    METRIC_STEP,
    METRIC_GPU,
    METRIC_WALL,
    METRIC_DEFAULT,
};

enum verdict {
    VERDICT_SAME,
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_ADDED,
    VERDICT_REMOVED,
    /* One side has no figure. */
    VERDICT_UNKNOWN,
};

/* What --fail-above says. */
enum gate {
    GATE_NONE,
    GATE_PASSED,
    GATE_FAILED,
    /* The runs are not comparable. */
    GATE_REFUSED,
};

/* A kernel, a direction of copy, a line or a cause of idle time. */
struct diff_row {
    /* `base_name` is NULL unless it differs. A line has neither, but its two paths of one frame. */
    const char *name, *base_name;
    uint32_t stack, base_stack;
    const char *verdict;
    uint64_t base_ns, new_ns;
    double base_count, new_count;
    /* Fractions, or NAN. */
    double change, low, high;
    /* How far apart the two times are. */
    uint64_t difference_ns;
    bool has_changed;
};

struct diff_options {
    enum metric metric;
    /* --fail-above as a fraction, or NAN. */
    double limit;
    bool allows_mismatch;
};

struct diff {
    /* Holds the rows' texts and paths, and the warnings. */
    struct run *shared;
    size_t runs[SIDE_COUNT];
    enum metric metric;
    enum scale scale;
    /* NONE64 where a run lacks the metric. */
    uint64_t ns[SIDE_COUNT];
    /* The mean number of steps that a run was measured over. */
    double steps[SIDE_COUNT];
    struct change change;
    enum verdict verdict;
    /* If not, the warnings that are marked incomplete say why. */
    bool is_comparable;
    double limit;
    enum gate gate;
    /* The kernels, with parts for copies, idle time and lines. Rows are struct diff_row. */
    struct table *table;
};

/* `shared` is the run whose definitions the profiles use. The result owns only its table. */
struct diff diff_make(struct run *shared, const struct profiles sides[SIDE_COUNT],
                      const struct diff_options *options);

const char *metric_name(enum metric metric);
/* NULL for VERDICT_UNKNOWN. */
const char *verdict_name(enum verdict verdict);

const char *gate_name(enum gate gate);

/* Then the intervals hold only the noise within a run. */
bool diff_has_single_runs(const struct diff *diff);

/* For rows.c. */
enum verdict diff_judge(const struct diff *diff, struct change change);
struct table *diff_tabulate(const struct diff *diff, const struct profiles sides[SIDE_COUNT]);
