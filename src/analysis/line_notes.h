/* What to tell the user when GPU time by line says little. */
#pragma once

#include "analysis/fold.h"
#include "analysis/run.h"

/* `paths` has the run's work by call path. The sentences live as long as the run; or NULL. */
const char *line_notes_choose(struct run *run, struct folder *folder, const struct ledger *paths);
