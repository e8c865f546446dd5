/* Feeds a JSON file, plain or gzipped, to yajl's callbacks. Offsets count the unpacked bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <yajl/yajl_parse.h>

#include "base/error.h"

enum {
    JSON_MAX_DEPTH = 256,
};

/* It starts zeroed. */
struct json_stream {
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
