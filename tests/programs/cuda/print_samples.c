/* cuda_print_samples FOLDER: a process's rows of PC samples as the trace has them, one a line. */
#include <inttypes.h>
#include <stdio.h>

#include "trace/reader.h"

static const struct definitions *definitions;

static const char *text(uint32_t id)
{
    return id ? definitions_string(definitions, id) : "";
}

/* A JSON list of the path's frames, each as its function and its line. */
static void print_path(const char *key, uint32_t id)
{
    printf(", \"%s\": [", key);
    for (const struct trace_path *path; (path = definitions_get(definitions, TRACE_PATH, id));) {
        const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, path->frame);
        id = path->parent;
        printf("[\"%s\", %" PRIu32 "]%s", text(frame->function), frame->line, id ? ", " : "");
    }
    putchar(']');
}

static void print_row(const struct trace_samples *row)
{
    static const char *const attributions[] = {"process", "region", "launch"};
    const struct trace_instruction *instruction =
        definitions_get(definitions, TRACE_INSTRUCTION, row->key.instruction);
    const struct trace_stall *stall = definitions_get(definitions, TRACE_STALL, row->key.stall);
    const struct trace_device *device = definitions_get(definitions, TRACE_DEVICE, row->key.device);
    printf("{\"function\": \"%s\", \"offset\": %" PRIu64 ", \"stall\": \"%s\", \"device\": %" PRIu32
           ", \"count\": %" PRIu64 ", \"not_issued\": %" PRIu64 ", \"of\": \"%s\"",
           text(instruction->function), instruction->offset, stall ? text(stall->name) : "",
           device->ordinal, row->count, row->not_issued, attributions[row->key.attribution]);
    print_path("source", instruction->source);
    print_path("path", row->key.path);
    print_path("region", row->key.region);
    puts("}");
}

int main(int argc, char **argv)
{
    struct trace_reader *reader;
    if (argc != 2 || trace_reader_open(argv[1], &reader))
        return 1;
    definitions = trace_reader_definitions(reader);
    size_t count;
    const struct trace_samples *rows = trace_reader_samples(reader, &count);
    for (size_t i = 0; i < count; i++)
        print_row(&rows[i]);
    const struct trace_process *process = trace_reader_process(reader);
    for (size_t i = 0; i < process->property_count; i++)
        fprintf(stderr, "%s=%s\n", process->properties[i].key, process->properties[i].value);
    trace_reader_close(reader);
    return 0;
}
