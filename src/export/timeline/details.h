/* What a viewer shows of a slice when it is clicked. */
#pragma once

#include "export/timeline/captions.h"

/* Zeroed, but for the first two. Keys are words for caption_of_word(). */
struct details {
    struct captions *captions;
    bool has_arguments;
    ARRAY(struct field) list;
    /* For a call's arguments. */
    struct arguments_printer *printer;
    struct buffer arguments;
};

void details_deinit(struct details *details);

/* Each leaves out what is NULL, or was not measured. */
void details_add_word(struct details *details, const char *key, const char *word);
void details_add_real(struct details *details, const char *key, double real);

/* These have the origin too. */
void details_add_call(struct details *details, const struct trace_call *call);
void details_add_work(struct details *details, const struct trace_work *work);
void details_add_collective(struct details *details, const struct trace_collective *collective);
void details_add_host_sample(struct details *details, const struct trace_host_sample *sample);
