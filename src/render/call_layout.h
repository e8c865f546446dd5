/* The formats of a call log, and what they share. */
#pragma once

#include "analysis/arguments.h"
#include "analysis/location.h"
#include "render/call_log.h"
#include "render/call_memo.h"

/* What a layout may use besides the call. */
struct call_page {
    struct call_log_options options;
    /* Of every `logged_call.path`. */
    struct definitions *paths;
    struct locations locations;
    struct buffer scratch;
};

struct logged_call {
    /* EVENT_DONE, EVENT_OPEN or EVENT_UNFINISHED. */
    const struct trace_call *row;
    const struct definitions *definitions;
    struct arguments_printer *arguments;
    struct call_memo *memo;
    /* As the trace has them. `result` is NULL unless the call returned. */
    const char *name, *result;
    uint32_t source;
    enum api_layer layer;
    /* `tid` is NONE32 when the thread's first record was lost. */
    uint32_t pid, tid;
    uint32_t path;
    /* How many of the calls that are shown enclose it. */
    unsigned level;
    /* It has been shown already, as EVENT_OPEN. */
    bool is_resumed;
};

/*
 * Each call gets `begin` once, from its first row, and `end` once, from its final row. What they
 * append is printed in the order of the call's start and of its end, and may be nothing.
 */
struct call_layout {
    void (*begin)(struct call_page *page, const struct logged_call *call, struct buffer *out);
    void (*end)(struct call_page *page, const struct logged_call *call, struct buffer *out);
};

extern const struct call_layout text_layout, json_layout, pi_layout, sycl_trace_layout;

#define NEVER_RETURNED "<never returned>"

static inline bool logged_call_arguments(const struct logged_call *call,
                                         enum arguments_format format, struct buffer *out)
{
    return arguments_append(call->arguments, call->definitions, call->row, format, out);
}

/* The result's name, in red for a failure. */
void call_page_append_result(const struct call_page *page, const struct logged_call *call,
                             struct buffer *out);

/* Under --errors: a line for each of the user's frames, innermost first. */
void call_page_append_path(struct call_page *page, const struct logged_call *call, size_t indent,
                           struct buffer *out);
