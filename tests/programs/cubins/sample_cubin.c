/*
 * sample_cubin FOLDER CUBIN < SAMPLES: writes one process of a trace, as the collector would for
 * these samples of a cubin. Each line of SAMPLES is "FUNCTION OFFSET REASON COUNT NOT_ISSUED",
 * where the reason "-" stands for those that --stalls left out.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/system.h"
#include "collector/cubins.h"
#include "trace/format.h"

#define START 1798000000000000000

static void check(struct error *error)
{
    if (error) {
        fprintf(stderr, "sample_cubin: %s\n", error->message);
        exit(1);
    }
}

static uint32_t define_stall(struct definitions *definitions, const char *reason)
{
    if (strcmp(reason, "-") == 0)
        return 0;
    AUTO_FREE char *name = xasprintf("smsp__pcsamp_warps_issue_stalled_%s", reason);
    struct trace_stall stall = {.name = definitions_add_string(definitions, name)};
    return definitions_add(definitions, TRACE_STALL, &stall);
}

static void add_samples(struct trace_writer *writer, struct bytes image)
{
    struct definitions *definitions = trace_writer_definitions(writer);
    struct trace_device device = {.limits = unknown_device_limits};
    struct trace_samples samples = {.key.device =
                                        definitions_add(definitions, TRACE_DEVICE, &device)};
    struct trace_instruction instruction = {.cubin = format_checksum(image.data, image.size),
                                            .function_index = NONE32};
    struct cubins *cubins = cubins_create(writer);
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        char *rest = line;
        const char *function = strsep(&rest, " ");
        instruction.offset = strtoull(strsep(&rest, " "), NULL, 10);
        instruction.function = definitions_add_string(definitions, function);
        instruction.source =
            cubins_locate(cubins, instruction.cubin, image, function, instruction.offset);
        samples.key.instruction = definitions_add(definitions, TRACE_INSTRUCTION, &instruction);
        samples.key.stall = define_stall(definitions, strsep(&rest, " "));
        samples.count = strtoull(rest, &rest, 10);
        samples.not_issued = strtoull(rest, NULL, 10);
        trace_writer_add_samples(writer, &samples);
    }
    cubins_destroy(cubins);
}

int main(int argc, char **argv)
{
    AUTO_BUFFER struct buffer image = {0};
    if (argc != 3 || !system_read_regular_file(argv[2], SIZE_MAX, &image))
        check(error_create("usage: sample_cubin FOLDER CUBIN < SAMPLES"));
    struct trace_writer *writer;
    struct trace_identity identity = {"run", "node", "./kernels", 100, NONE32, START};
    check(trace_writer_create(argv[1], 0600, &identity, &writer));
    add_samples(writer, (struct bytes){image.data, image.size});
    check(trace_writer_flush(writer, &(struct trace_status){START, START, PROCESS_ENDED, START}));
    trace_writer_destroy(writer);
    return 0;
}
