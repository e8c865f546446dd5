/* The spans that depend on all that came before them: gaps, steps and live memory. */
#pragma once

#include "analysis/pass.h"
#include "analysis/sharing.h"
#include "analysis/tiles/spool.h"

/* Goes once through the whole process, and finishes the spool. */
struct error *derived_spool(struct span_spool *spool, struct open_process *process,
                            struct sharing *sharing);
