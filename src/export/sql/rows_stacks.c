/* The relations of places in code: sampled instructions, and the stacks that other rows name. */
#include "export/sql/producer.h"

#include <inttypes.h>

#include "analysis/fold.h"
#include "analysis/select.h"
#include "analysis/stalls.h"
#include "base/escape.h"

static void describe_instruction(struct producer *producer, struct translator *names,
                                 const struct trace_instruction *instruction,
                                 struct pc_sample_row *row)
{
    const struct definitions *definitions = producer->run->definitions;
    uint32_t name = translate_kernel_name(names, instruction->function);
    row->kernel = producer_word(producer, run_string(producer->run, name));
    row->pc = sql_integer(instruction->offset);
    row->source_stack_id = producer_stack_id(producer, instruction->source);
    if (!instruction->source)
        return;
    struct stack_frame frame =
        path_frame(definitions, fold_kernel_path(definitions, instruction->source));
    row->file = producer_word(producer, frame.file);
    row->line = sql_integer32(frame.line);
}

/* All ids are the run's. */
static void add_samples(struct producer *producer, struct translator *names,
                        const struct trace_samples *samples, bool is_estimated)
{
    const struct run *run = producer->run;
    const struct trace_samples_key *key = &samples->key;
    const struct trace_stall *stall = definitions_get(run->definitions, TRACE_STALL, key->stall);
    struct pc_sample_row row = {
        .pc = SQL_NULL,
        .line = SQL_NULL,
        .source_stack_id = SQL_NULL,
        .stall =
            producer_word(producer, stall_short_name(stall ? run_string(run, stall->name) : NULL)),
        .samples = sql_integer(samples->count),
        .not_issued = sql_integer(samples->not_issued),
        .estimated = is_estimated,
        .device = sql_integer32(key->device),
        .owner = producer->current->owner,
        .origin = producer_origin(producer, key->path, key->region),
    };
    const struct trace_instruction *instruction =
        definitions_get(run->definitions, TRACE_INSTRUCTION, key->instruction);
    if (instruction)
        describe_instruction(producer, names, instruction, &row);
    producer_add(producer, &row);
}

void rows_of_pc_samples(struct producer *producer)
{
    struct open_process *process = producer->current->process;
    if (!process->record->all.samples)
        return;
    struct totals *scanned = select_needs_scan(producer->run) ? select_totals(process) : NULL;
    CLEANUP(samples_deinit) struct samples samples = {0};
    samples_add_process(&samples, process,
                        scanned ? scanned : trace_reader_totals(process->reader));
    if (scanned)
        totals_destroy(scanned);

    bool is_estimated = samples.is_scaled || process->record->has_estimated_regions;
    struct definitions *definitions = producer->run->definitions;
    CLEANUP(translator_deinit) struct translator names = {.from = definitions, .to = definitions};
    for (size_t i = 0; i < samples.rows.count; i++)
        add_samples(producer, &names, &samples.rows.items[i], is_estimated);
}

/* As "main (train.py:80) > step (train.py:42) > aten::mm". */
static void append_path(struct buffer *out, const struct stack *stack)
{
    for (size_t i = 0; i < stack->frames.count; i++) {
        const struct stack_frame *frame = &stack->frames.items[i];
        buffer_append_text(out, i ? " > " : "");
        escape_utf8(out, frame->function ? frame->function : "[unknown]");
        if (!frame->file)
            continue;
        buffer_append_text(out, " (");
        escape_utf8(out, base_name(frame->file));
        if (frame->line != NONE32)
            buffer_printf(out, ":%" PRIu32, frame->line);
        buffer_append_byte(out, ')');
    }
}

void rows_of_stacks(struct producer *producer)
{
    struct process_rows *current = producer->current;
    AUTO_FOLDER struct folder folder = {0};
    AUTO_STACK struct stack stack = {0};
    for (size_t i = 0; i < current->stacks.count; i++) {
        uint32_t path = current->stacks.items[i].path;
        stack_read(&stack, producer->run->definitions, path);
        fold_stack(&folder, &stack);
        current->scratch.size = 0;
        append_path(&current->scratch, &stack);

        stack_read(&stack, producer->run->definitions, path);
        fold_to_line(&folder, &stack);
        const struct stack_frame *frame = stack.frames.items;
        struct stack_row row = {
            .stack_id = producer_stack_id(producer, path),
            .file = producer_word(producer, frame->file),
            .line = sql_integer32(frame->line),
            .function = producer_word(producer, frame->function),
            .path = buffer_text(&current->scratch),
            .owner = current->owner,
        };
        producer_add(producer, &row);
    }
}

void rows_of_frames(struct producer *producer)
{
    const struct process_rows *current = producer->current;
    AUTO_STACK struct stack stack = {0};
    for (size_t i = 0; i < current->stacks.count; i++) {
        uint32_t path = current->stacks.items[i].path;
        stack_read(&stack, producer->run->definitions, path);
        for (size_t depth = 0; depth < stack.frames.count; depth++) {
            const struct stack_frame *frame = &stack.frames.items[depth];
            struct frame_row row = {
                .stack_id = producer_stack_id(producer, path),
                .depth = (int64_t)depth,
                .function = producer_word(producer, frame->function),
                .file = producer_word(producer, frame->file),
                .line = sql_integer32(frame->line),
                .module = producer_word(producer, frame->module),
                .module_offset = sql_integer(frame->offset),
                .kind = producer_word(producer, frame_kind_name(frame->kind)),
                .inferred = frame->flags & FRAME_INFERRED,
                .owner = current->owner,
            };
            producer_add(producer, &row);
        }
    }
}
