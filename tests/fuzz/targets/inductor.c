/*
 * The number of a line, and one text that serves as a module that torch.compile generated, as its
 * entry in the cache of graphs, and as the model.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "collector/inductor.h"

#define NAME "cabcdefghijklmnopqrstuvwxyz234567abcdefghijklmnopqrs"
#define MODULE "ab/" NAME ".py"

/* Returns the function of the innermost frame that was added, or NULL. */
static char *extend(struct cursor input)
{
    uint32_t line = cursor_u8(&input);
    fuzz_write_file(MODULE, input.position, cursor_left(&input));
    fuzz_write_file("fxgraph/a/b/c", input.position, cursor_left(&input));
    CLEANUP(inductor_deinit) struct inductor inductor = {0};
    struct definitions *definitions = definitions_create();
    uint32_t path = inductor_extend_path(&inductor, definitions, 0,
                                         definitions_add_string(definitions, MODULE), line);
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    const struct trace_frame *frame =
        node ? definitions_get(definitions, TRACE_FRAME, node->frame) : NULL;
    const char *function = frame ? definitions_string(definitions, frame->function) : NULL;
    char *copy = function ? xstrdup(function) : NULL;
    definitions_destroy(definitions);
    return copy;
}

static void run(struct cursor input)
{
    free(extend(input));
}

static void add_seed(const char *seed, const char *expected)
{
    AUTO_FREE char *function = extend(cursor_over(seed, strlen(seed)));
    FUZZ_REQUIRE(function && strcmp(function, expected) == 0);
    fuzz_add_seed(seed, strlen(seed));
}

static void add_seeds(void)
{
    add_seed("\3  # Source Nodes: [x, gelu], Original ATen: [aten.gelu]\n"
             "  stream0 = get_raw_stream(0)\n"
             "  triton_poi_fused_gelu_0.run(buf0, 64, stream=stream0)\n",
             "[compiled from x, gelu]");
    add_seed("\2# [Provenance debug handles] mm:1\n"
             "  mm()\n" NAME " inductor_provenance_stack_traces_str"
             "{\"mm:1\": [\"  File \\\"" MODULE "\\\", line 2, in forward\\n    mm()\\n\"]}",
             "forward");
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 2000,
                                        .largest_input = 512};
