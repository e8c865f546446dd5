/* The places in a program whose waste is worth a finding. Ids are the run's. */
#pragma once

#include "analysis/findings/waste.h"
#include "analysis/fold.h"

struct suspect {
    /*
     * The sum over one line's or one kernel's call paths, in the process that lost most there, as a
     * mean over its devices. The key and the shape are those of the path that lost most.
     */
    struct waste waste;
    /* What to show: that path, or its start. */
    uint32_t stack;
    /* More than 1 when many lines under `stack` lost a little each. */
    uint32_t lines;
    uint32_t processes;
    const struct run_process *last_process;
    /* Of that process. */
    uint64_t loop_ns;
    struct usual_step usual;
};

/* It starts zeroed. */
struct suspects {
    ARRAY(struct suspect) list;
    struct intern keys;
};

void suspects_deinit(struct suspects *suspects);

/* From a closed book, in a rider's merge(). */
void suspects_add(struct suspects *suspects, struct run *run, struct folder *folder,
                  const struct sweep *sweep, const struct waste_book *book);
