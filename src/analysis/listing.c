#include "analysis/listing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/fold.h"
#include "analysis/source_text.h"
#include "analysis/translate.h"

/* The samples of one instruction, or of one line. */
struct sum {
    struct work_samples samples;
    uint64_t not_issued;
};

struct instruction {
    const struct trace_instruction *code;
    const char *symbol;
    struct sum sum;
};

struct instructions {
    ARRAY(struct instruction) list;
};

struct entry {
    struct listing_row row;
    struct sum sum;
    uint64_t most_samples;
};

struct builder {
    struct run *run;
    bool by_line;
    struct source_text text;
    struct translator kernel_names;
    /* The kernels of whose samples the filter keeps a part. */
    struct map estimated;
    /* From a chain of inlined calls to its part that ends in the user's line. */
    struct map own_paths;
    /* A key's id, less 1, is an index in `entries`. */
    struct intern keys;
    ARRAY(struct entry) entries;
};

static uint64_t sum_if_measured(uint64_t a, uint64_t b)
{
    return a == NONE64 || b == NONE64 ? NONE64 : sum_of(a, b);
}

static int compare_instructions(const void *left, const void *right)
{
    const struct instruction *a = left, *b = right;
    if (a->symbol != b->symbol)
        return strcmp(a->symbol, b->symbol);
    if (a->code->cubin != b->code->cubin)
        return a->code->cubin < b->code->cubin ? -1 : 1;
    return (a->code->offset > b->code->offset) - (a->code->offset < b->code->offset);
}

/* `numbers` leads from an instruction's definition to its index in the list, plus 1. */
static struct sum *sum_for(const struct run *run, const struct trace_instruction *code,
                           struct instructions *instructions, struct map *numbers)
{
    size_t number = map_get(numbers, map_value_of(code));
    if (!number) {
        number = instructions->list.count + 1;
        map_put(numbers, map_value_of(code), number);
    }
    ARRAY_EXTEND(&instructions->list, number);
    struct instruction *instruction = &instructions->list.items[number - 1];
    const char *symbol = run_string(run, code->function);
    instruction->code = code;
    instruction->symbol = symbol ? symbol : "";
    return &instruction->sum;
}

/* In the order of the code, which does not depend on the order in which samples came. */
static void sum_by_instruction(const struct run *run, struct instructions *instructions)
{
    CLEANUP(map_deinit) struct map numbers = {0};
    for (size_t i = 0; i < run->samples.rows.count; i++) {
        const struct trace_samples *row = &run->samples.rows.items[i];
        const struct trace_instruction *code =
            definitions_get(run->definitions, TRACE_INSTRUCTION, row->key.instruction);
        if (!code)
            continue;
        struct sum *sum = sum_for(run, code, instructions, &numbers);
        const struct trace_stall *stall =
            definitions_get(run->definitions, TRACE_STALL, row->key.stall);
        sum->samples.is_sampled = true;
        sum->samples.count = sum_of(sum->samples.count, row->count);
        sum->not_issued = sum_if_measured(sum->not_issued, row->not_issued);
        stall_counts_add(&sum->samples.stalls,
                         stall_short_name(stall ? run_string(run, stall->name) : NULL), row->count);
    }
    if (instructions->list.count)
        qsort(instructions->list.items, instructions->list.count, sizeof(struct instruction),
              compare_instructions);
}

static void set_line(struct builder *builder, struct listing_row *row, uint32_t source)
{
    const struct definitions *definitions = builder->run->definitions;
    if (!source)
        return;
    if (!map_get(&builder->own_paths, source))
        map_put(&builder->own_paths, source, fold_kernel_path(definitions, source));
    struct stack_frame frame =
        path_frame(definitions, (uint32_t)map_get(&builder->own_paths, source));
    if (!frame.file || frame.line == NONE32)
        return;
    row->file = frame.file;
    row->line = frame.line;
    row->source = source_text_find(&builder->text, frame.file, frame.line);
}

static struct entry *find_entry(struct builder *builder, const struct instruction *instruction)
{
    const struct trace_instruction *code = instruction->code;
    uint32_t kernel = translate_kernel_name(&builder->kernel_names, code->function);
    struct listing_row row = {
        .kernel = run_string(builder->run, kernel),
        .symbol = instruction->symbol,
        .line = NONE32,
        .offset = NONE64,
        .estimated = map_get(&builder->estimated, kernel),
    };
    set_line(builder, &row, code->source);
    if (!builder->by_line || !row.file) {
        AUTO_FREE char *decimal = xasprintf("%" PRIu64, code->cubin);
        row.cubin = run_keep_text(builder->run, decimal);
        row.crc = code->cubin;
        row.offset = code->offset;
    }

    uint64_t key[] = {kernel, map_value_of(row.file), row.line, row.crc, row.offset};
    bool is_new;
    uint32_t id = intern_add(&builder->keys, key, sizeof(key), &is_new);
    if (is_new)
        ARRAY_PUSH(&builder->entries, (struct entry){.row = row});
    return &builder->entries.items[id - 1];
}

static void take_instruction(struct builder *builder, struct instruction *instruction)
{
    struct entry *entry = find_entry(builder, instruction);
    work_samples_add(&entry->sum.samples, &instruction->sum.samples);
    entry->sum.not_issued = sum_if_measured(entry->sum.not_issued, instruction->sum.not_issued);
    entry->row.instructions++;
    if (instruction->sum.samples.count > entry->most_samples) {
        entry->most_samples = instruction->sum.samples.count;
        entry->row.stack = instruction->code->source;
    }
    stall_counts_deinit(&instruction->sum.samples.stalls);
}

static void take_entry(struct run *run, struct entry *entry, struct table *table)
{
    entry->row.stalls = run_keep_stalls(run, &entry->sum.samples);
    entry->row.samples = entry->sum.samples.count;
    entry->row.not_issued = entry->sum.not_issued;
    table_add(table, &entry->row);
    stall_counts_deinit(&entry->sum.samples.stalls);
}

static void builder_init(struct builder *builder, struct run *run, bool by_line)
{
    *builder = (struct builder){
        .run = run,
        .by_line = by_line,
        .kernel_names = {.from = run->definitions, .to = run->definitions},
    };
    source_text_init(&builder->text, run->definitions);
    const struct ledger *charges = &run->samples.charges;
    for (size_t i = 0; i < charges->samples.count; i++)
        if (charges->samples.items[i].guesses & GUESSED_AMOUNT)
            map_put(&builder->estimated, charges->tally.rows.items[i].key.name, true);
}

static void builder_deinit(struct builder *builder)
{
    source_text_deinit(&builder->text);
    translator_deinit(&builder->kernel_names);
    map_deinit(&builder->estimated);
    map_deinit(&builder->own_paths);
    intern_deinit(&builder->keys);
    free(builder->entries.items);
}

static bool has_samples(const struct run_process *processes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (processes[i].all.samples)
            return true;
    return false;
}

void listing_fill(struct run *run, struct table *table)
{
    if (!has_samples(run->processes.items, run->processes.count) &&
        !has_samples(run->guests.items, run->guests.count))
        warnings_add(&run->warnings, "no-samples", false,
                     "the trace has no PC samples. Record with --pc-sampling, or with a lower "
                     "--pc-sampling=PERIOD if the kernels are short.");

    struct instructions instructions = {0};
    sum_by_instruction(run, &instructions);
    struct builder builder;
    builder_init(&builder, run, table->schema->form == FORM_LINES);
    for (size_t i = 0; i < instructions.list.count; i++)
        take_instruction(&builder, &instructions.list.items[i]);
    for (size_t i = 0; i < builder.entries.count; i++)
        take_entry(run, &builder.entries.items[i], table);
    table_set_shares(table, "samples");
    builder_deinit(&builder);
    free(instructions.list.items);
}
