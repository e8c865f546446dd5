/* Feeds a JSON file, plain or gzipped, to yajl's callbacks. Offsets count the unpacked bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <yajl/yajl_parse.h>

#include "base/error.h"

enum {
    JSON_MAX_DEPTH = 256,
};

struct json_stretch {
    uint8_t *start, *end;
};

/* What is known of how a file is printed. */
struct json_layout {
    /* Bytes that begin an item. An item of a usual size is shown to find_needless() in one piece.
     */
    const char *item_start;
    /*
     * Returns the first stretch that the parser need not see, or an empty one at the end. It may
     * change bytes up to there.
     */
    struct json_stretch (*find_needless)(struct json_stretch rest);
};

/* It starts zeroed. */
struct json_stream {
    /* May be NULL. */
    const struct json_layout *layout;
    /* A callback that returns false puts its reason here, or else the reading ends with success. */
    struct error *error;
    /* The error is that the file ends too early. */
    bool is_cut;

    yajl_handle yajl;
    /* Of the bytes that yajl was last given. */
    uint64_t chunk_offset;
    /* What progress has been told of. */
    uint64_t file_offset;
    bool has_long_token;
};

struct error *json_stream_read(struct json_stream *stream, const char *path,
                               const yajl_callbacks *callbacks, void *context);

/* For a callback: just after its token. */
uint64_t json_stream_position(const struct json_stream *stream);

/* For a callback that opens a value inside `depth` others. Past the limit it sets the error. */
bool json_stream_allows_depth(struct json_stream *stream, uint32_t depth);
