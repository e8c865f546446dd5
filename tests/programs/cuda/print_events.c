/* print_events FOLDER: a JSON line for each of a process's events that no view shows. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/reader.h"

static uint32_t stream_of(const struct definitions *definitions, uint32_t id)
{
    const struct trace_queue *queue = definitions_get(definitions, TRACE_QUEUE, id);
    return queue ? queue->number : 0;
}

static void print_event(const struct definitions *definitions, const struct trace_event *event)
{
    if (event->kind == TRACE_ALLOCATION || event->kind == TRACE_FREE) {
        const struct trace_memory *memory = &event->memory;
        printf("[\"%s\", \"%s\", %" PRIu64 ", %d, %d]\n",
               event->kind == TRACE_FREE ? "free" : "allocation",
               memory_kind_name(memory->memory_kind), memory->bytes, memory->address != 0,
               memory->device != 0);
    } else if (event->kind == TRACE_DEPENDENCY) {
        static const char *const kinds[] = {"signal", "queue waits", "host waits"};
        const struct trace_dependency *dependency = &event->dependency;
        printf("[\"%s\", %u, %u, %d]\n", kinds[dependency->kind], dependency->event,
               stream_of(definitions, dependency->queue), dependency->device != 0);
    } else if (event->kind == TRACE_WORK) {
        printf("[\"work\", %" PRIu64 ", %u]\n", event->work.call,
               stream_of(definitions, event->work.queue));
    }
}

int main(int argc, char **argv)
{
    struct trace_reader *reader;
    if (argc != 2 || trace_reader_open(argv[1], &reader))
        return EXIT_FAILURE;
    struct trace_query query = {.kinds = UINT32_MAX, .to = NONE64};
    struct trace_scan *scan = trace_scan_create(reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        print_event(trace_reader_definitions(reader), event);
    trace_scan_destroy(scan);
    trace_reader_close(reader);
    return EXIT_SUCCESS;
}
