/* The ranks that never issued a collective which others of its communicator did. */
#pragma once

#include "analysis/run.h"
#include "analysis/table.h"

/* Adds a part to `table`, with a row for each such communicator. */
void absent_add_part(struct run *run, struct table *table);
