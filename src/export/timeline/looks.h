/*
 * What a canvas wrote for the slices of late, but for their times and places. A loop's slices look
 * the same each time round, so most are drawn by copying that.
 */
#pragma once

#include "base/buffer.h"
#include "trace/model.h"

struct looks;

struct looks *looks_create(void);
void looks_destroy(struct looks *looks);

/* Each gives a slice's `look`, which lasts until the next call. It is empty unless it is known. */
struct buffer *look_of_call(struct looks *looks, const struct trace_call *call);
struct buffer *look_of_work(struct looks *looks, const struct trace_work *work);
/* Always empty. */
struct buffer *look_of_other(struct looks *looks);
