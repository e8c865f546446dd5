#pragma once

#include "base/buffer.h"

/* Statements that create views like the tables of Nsight Systems' SQLite export. */
void nsys_views_append(struct buffer *sql);
