#include "export/sql/producer.h"

#include "analysis/stack.h"

/* Below the process's number. */
enum {
    CALL_BITS = 40,
    STACK_BITS = 32,
};

void producer_add(struct producer *producer, const void *row)
{
    const struct row_sink *sink = producer->sink;
    if (!producer->has_batch && !producer->error) {
        const struct process_rows *current = producer->current;
        producer->error = sink->begin(sink->context, producer->relation,
                                      current ? current->process->record : NULL);
        producer->has_batch = true;
    }
    if (!producer->error)
        producer->error = sink->add(sink->context, row);
}

text_id producer_word(struct producer *producer, const char *text)
{
    return sql_texts_add(producer->texts, text);
}

text_id producer_string(struct producer *producer, uint32_t string)
{
    struct process_rows *current = producer->current;
    text_id text = (text_id)map_get(&current->strings, string);
    if (text || !string)
        return text;
    text = producer_word(producer, definitions_string(current->process->definitions, string));
    if (text)
        map_put(&current->strings, string, text);
    return text;
}

/* "void a::b<c::d>::gemm<float>(int)" gives "gemm". The caller frees it. */
static char *shorten(const char *signature)
{
    const char *start = signature;
    int depth = 0;
    for (const char *at = signature; *at; at++) {
        if (!depth && (*at == ' ' || *at == ':'))
            start = at + 1;
        depth += (strchr("<({", *at) != NULL) - (strchr(">)}", *at) != NULL);
    }
    size_t length = strcspn(start, "<(");
    return length ? xstrndup(start, length) : xstrdup(signature);
}

static struct kernel_names name_kernel(struct producer *producer, uint32_t symbol)
{
    struct open_process *process = producer->current->process;
    const char *name =
        run_string(producer->run, translate_kernel_name(&process->translator, symbol));
    AUTO_FREE char *short_name = name[strlen(name) - 1] == ')' ? shorten(name) : NULL;
    return (struct kernel_names){
        .name = producer_word(producer, name),
        .short_name = producer_word(producer, short_name ? short_name : name),
        .symbol = producer_string(producer, symbol),
    };
}

struct kernel_names producer_kernel(struct producer *producer, uint32_t symbol)
{
    struct process_rows *current = producer->current;
    uint64_t place = map_get(&current->kernel_places, symbol);
    if (!place) {
        ARRAY_PUSH(&current->kernels, name_kernel(producer, symbol));
        map_put(&current->kernel_places, symbol, place = current->kernels.count);
    }
    return current->kernels.items[place - 1];
}

static int64_t unique_id(const struct producer *producer, unsigned bits, uint64_t id)
{
    uint64_t number = producer->current->process->record->number;
    return id ? (int64_t)((number << bits) + id) : SQL_NULL;
}

int64_t producer_call_id(const struct producer *producer, uint64_t call)
{
    return unique_id(producer, CALL_BITS, call);
}

struct sql_span producer_span(const struct producer *producer, uint64_t start, uint64_t end)
{
    uint64_t base = producer->run->base_time;
    bool has_end = end != NONE64 && end >= start;
    return (struct sql_span){
        .start_ns = (int64_t)(start - base),
        .end_ns = has_end ? (int64_t)(end - base) : SQL_NULL,
        .duration_ns = has_end ? (int64_t)(end - start) : SQL_NULL,
    };
}

struct sql_queue producer_queue(const struct producer *producer, uint32_t queue)
{
    const struct open_process *process = producer->current->process;
    const struct trace_queue *found = definitions_get(process->definitions, TRACE_QUEUE, queue);
    return (struct sql_queue){
        .device = sql_integer32(process_queue_device(process, queue)),
        .context = found ? sql_integer32(found->context) : SQL_NULL,
        .stream = found ? sql_integer32(found->number) : SQL_NULL,
    };
}

/* Counts from 1, and is 0 for no path. */
static uint64_t place_of_stack(struct producer *producer, uint32_t path)
{
    struct process_rows *current = producer->current;
    uint64_t place = path ? map_get(&current->stack_places, path) : 0;
    if (place || !path)
        return place;
    struct stack_frame frame = path_frame(producer->run->definitions, path);
    ARRAY_PUSH(&current->stacks, (struct used_stack){path, producer_word(producer, frame.function),
                                                     producer_word(producer, frame.module)});
    map_put(&current->stack_places, path, current->stacks.count);
    return current->stacks.count;
}

struct used_stack producer_stack(struct producer *producer, uint32_t path)
{
    uint64_t place = place_of_stack(producer, path);
    return place ? producer->current->stacks.items[place - 1] : (struct used_stack){0};
}

int64_t producer_stack_id(struct producer *producer, uint32_t path)
{
    return unique_id(producer, STACK_BITS, place_of_stack(producer, path));
}

struct sql_origin producer_origin(struct producer *producer, uint32_t path, uint32_t region)
{
    struct sql_origin origin = {.stack_id = producer_stack_id(producer, path)};
    origin.region_stack_id = producer_stack_id(producer, region);
    origin.region = producer_stack(producer, region).name;
    return origin;
}

struct sql_event producer_event(struct producer *producer, const struct trace_span *span)
{
    struct open_process *process = producer->current->process;
    const struct trace_thread *thread =
        definitions_get(process->definitions, TRACE_THREAD, span->thread);
    return (struct sql_event){
        .span = producer_span(producer, span->start, span->end),
        .owner = producer->current->owner,
        .tid = thread ? sql_integer32(thread->tid) : SQL_NULL,
        .origin = producer_origin(producer, translate_path(&process->translator, span->path),
                                  translate_path(&process->translator, span->region)),
    };
}
