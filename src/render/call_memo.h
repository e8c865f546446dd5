/*
 * The text of recent calls. Loops make the same calls over and over, and decoding their arguments
 * anew would be most of the cost of a log.
 */
#pragma once

#include "base/buffer.h"
#include "trace/model.h"

/* It goes by ids, so it serves one process. */
struct call_memo;

struct call_memo *call_memo_create(void);
void call_memo_destroy(struct call_memo *memo);

/*
 * The text for calls with this one's function, arguments, state and result, and with this
 * `variant`, which stands for all else that the text depends on. If it is empty, the caller fills
 * it. It lasts until the next search.
 */
struct buffer *call_memo_find(struct call_memo *memo, const struct trace_call *call,
                              uint32_t variant);
