/* A module that torch.compile generated, after the number of a line in it. */
#include "fuzz.h"

#include <stdlib.h>

#include "collector/inductor.h"

#define MODULE "cabcdefghijklmnopqrstuvwxyz234567abcdefghijklmnopqrs.py"

static char *sources_in(struct cursor input)
{
    uint32_t line = cursor_u8(&input);
    fuzz_write_file(MODULE, input.position, cursor_left(&input));
    CLEANUP(inductor_deinit) struct inductor inductor = {0};
    return inductor_find_sources(&inductor, 1, MODULE, line);
}

static void run(struct cursor input)
{
    free(sources_in(input));
}

static void add_seeds(void)
{
    static const char seed[] = "\3  # Source Nodes: [x, gelu], Original ATen: [aten.gelu]\n"
                               "  stream0 = get_raw_stream(0)\n"
                               "  triton_poi_fused_gelu_0.run(buf0, 64, stream=stream0)\n";
    AUTO_FREE char *sources = sources_in(cursor_over(seed, strlen(seed)));
    FUZZ_REQUIRE(sources && strcmp(sources, "x, gelu") == 0);
    fuzz_add_seed(seed, strlen(seed));
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 2000,
                                        .largest_input = 512};
