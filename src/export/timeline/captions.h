/* The captions of one process, each made once. All ids are the process's own. */
#pragma once

#include "analysis/fold.h"
#include "analysis/translate.h"
#include "base/buffer.h"
#include "export/timeline/timeline.h"

enum caption_source {
    CAPTIONS_OF_WORDS,
    CAPTIONS_OF_WORK,
    CAPTIONS_OF_LINES,
    CAPTIONS_OF_STACKS,
    CAPTIONS_OF_PLACES,
    CAPTIONS_OF_REGIONS,
    CAPTIONS_OF_DIMENSIONS,
    CAPTION_SOURCE_COUNT,
};

/* Zeroed, but for `definitions` and `is_full`. */
struct captions {
    const struct definitions *definitions;
    bool is_full;
    /* By text; and from what a caption was made of to that caption. */
    struct intern texts;
    ARRAY(struct caption *) list;
    struct map made[CAPTION_SOURCE_COUNT];
    uint64_t last_id;
    size_t bytes;
    /* Paths are read from a well-formed copy. */
    struct translator translator;
    struct folder folder;
    struct stack stack;
    struct buffer text;
};

void captions_deinit(struct captions *captions);

/* Frees every caption if they have become many, as when each region has a name of its own. */
void captions_trim(struct captions *captions);

/* `text` may be NULL. It is known by its address, so it must outlast the process and not change. */
struct caption *caption_of_word(struct captions *captions, const char *text);

/* What reports call it. */
struct caption *caption_of_work(struct captions *captions, const struct trace_work *work);

/* "FILE:LINE" of the user's innermost frame, or NULL. */
struct caption *caption_of_line(struct captions *captions, uint32_t path);

/* A line for each frame, innermost first; or NULL. */
struct caption *caption_of_stack(struct captions *captions, uint32_t path);

/* The title of the user's innermost frame, or NULL. */
struct caption *caption_of_place(struct captions *captions, uint32_t path);

/* "outer > inner", or NULL. */
struct caption *caption_of_regions(struct captions *captions, uint32_t path);

/* "X,Y,Z", or NULL if they were not measured. */
struct caption *caption_of_dimensions(struct captions *captions, const uint32_t dimensions[3]);

/* The innermost frame's name in a path of regions, or NULL. */
const char *region_name(const struct definitions *definitions, uint32_t path);
