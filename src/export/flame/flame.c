#include "export/flame/flame.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/counters.h"
#include "analysis/sweep.h"
#include "analysis/view.h"
#include "base/escape.h"
#include "export/outline.h"

#define GPU_TIME "gpu_time"
#define IDLE_TIME "idle_time"
#define EXECUTIONS "count"
#define SAMPLES "samples"
#define TIME_UNIT "nanoseconds"
#define COUNT_UNIT "count"

struct builder {
    struct flame *flame;
    struct run *run;
    const struct export_options *options;
    const struct schema *schema;
    struct folder folder;
    struct stack stack;
    struct buffer text;
    ARRAY(uint32_t) path;
    /* From a type's name, as the run keeps it, to its index plus 1. */
    struct map types;
    /* The stack of the row in hand. */
    size_t current;
};

/* Takes the builder's text. */
static uint32_t add_text(struct builder *builder)
{
    uint32_t id =
        intern_add(&builder->flame->texts, buffer_text(&builder->text), builder->text.size, NULL);
    builder->text.size = 0;
    return id;
}

static void push_frame(struct builder *builder, const struct stack_frame *from)
{
    struct flame_frame frame = {.line = from->line};
    outline_append_name(&builder->text, from);
    frame.name = add_text(builder);
    outline_append_title(&builder->text, from, builder->options->full);
    frame.title = add_text(builder);
    if (from->file) {
        escape_printable(&builder->text, from->file, false);
        frame.file = add_text(builder);
    }
    ARRAY_PUSH(&builder->path, intern_add(&builder->flame->frames, &frame, sizeof(frame), NULL));
}

static void push_name(struct builder *builder, const char *name)
{
    push_frame(builder, &(struct stack_frame){.function = name, .offset = NONE64, .line = NONE32});
}

static const struct column *column(const struct builder *builder, const char *key)
{
    return schema_column(builder->schema, key);
}

/* An estimate gets a frame of its own, which is all that every flame graph tool shows. */
static void begin_row(struct builder *builder, const void *row, const char *leaf)
{
    uint64_t path = cell_number(column(builder, "stack"), row);
    outline_read(&builder->stack, &builder->folder, builder->run->definitions,
                 path == NONE64 ? 0 : path, builder->options->full);
    builder->path.count = 0;
    for (size_t i = 0; i < builder->stack.frames.count; i++)
        push_frame(builder, &builder->stack.frames.items[i]);
    if (cell_number(column(builder, "estimated"), row))
        push_name(builder, "[estimated]");
    push_name(builder, leaf);

    struct flame *flame = builder->flame;
    uint32_t id = intern_add(&flame->paths, builder->path.items,
                             builder->path.count * sizeof(uint32_t), NULL);
    ARRAY_EXTEND(&flame->stacks, id);
    builder->current = id - 1;
}

static const char *keep_printable(struct run *run, const char *text)
{
    AUTO_BUFFER struct buffer printable = {0};
    escape_printable(&printable, text, false);
    return run_keep_text(run, buffer_text(&printable));
}

static size_t find_type(struct builder *builder, const char *name, const char *unit)
{
    uint64_t key = map_value_of(run_keep_text(builder->run, name));
    if (!map_get(&builder->types, key)) {
        struct flame_type type = {keep_printable(builder->run, name),
                                  keep_printable(builder->run, unit)};
        ARRAY_PUSH(&builder->flame->types, type);
        map_put(&builder->types, key, builder->flame->types.count);
    }
    return map_get(&builder->types, key) - 1;
}

static void add(struct builder *builder, const char *name, const char *unit, uint64_t value)
{
    if (value == NONE64)
        return;
    size_t type = find_type(builder, name, unit);
    struct flame_stack *stack = &builder->flame->stacks.items[builder->current];
    ARRAY_EXTEND(&stack->sums, type + 1);
    stack->sums.items[type] = sum_of(stack->sums.items[type], value);
}

static void add_stalls(struct builder *builder, const struct stall_counts *stalls)
{
    for (size_t i = 0; stalls && i < stalls->list.count; i++) {
        AUTO_FREE char *name = xasprintf("stall_%s", stalls->list.items[i].name);
        add(builder, name, COUNT_UNIT, stalls->list.items[i].samples);
    }
}

static void add_counters(struct builder *builder, const struct counter_sums *counters)
{
    for (size_t i = 0; counters && i < counters->list.count; i++) {
        const struct counter_sum *sum = &counters->list.items[i];
        double value = round(counter_sum_value(sum));
        if (sum->adds_up && value >= 0 && value < (double)INT64_MAX)
            add(builder, sum->name, sum->unit ? sum->unit : COUNT_UNIT, (uint64_t)value);
    }
}

static bool add_work(const void *row, void *context)
{
    struct builder *builder = context;
    const char *name = cell_text(column(builder, "name"), row);
    bool is_kernel = !strcmp(cell_text(column(builder, "kind"), row), work_kind_name(WORK_KERNEL));
    AUTO_FREE char *leaf = xasprintf(is_kernel ? "%s" : "[%s]", name ? name : "");
    begin_row(builder, row, leaf);
    add(builder, EXECUTIONS, COUNT_UNIT, cell_number(column(builder, "count"), row));
    add(builder, GPU_TIME, TIME_UNIT, cell_number(column(builder, "total_ns"), row));
    add(builder, SAMPLES, COUNT_UNIT, cell_number(column(builder, "samples"), row));
    add_stalls(builder, cell_stalls(column(builder, "stalls"), row));
    add_counters(builder, cell_counters(column(builder, "counters"), row));
    return true;
}

static bool add_idle_time(const void *row, void *context)
{
    struct builder *builder = context;
    AUTO_FREE char *leaf = xasprintf("[idle: %s]", cell_text(column(builder, "cause"), row));
    begin_row(builder, row, leaf);
    add(builder, IDLE_TIME, TIME_UNIT, cell_number(column(builder, "total_ns"), row));
    return true;
}

static void add_view(struct builder *builder, const char *name, row_visitor *add_row)
{
    struct view_options options = {.regions = builder->options->regions};
    struct table *table = view_build(view_find(name), builder->run, &options);
    builder->schema = table->schema;
    table_visit(table, add_row, builder);
    table_destroy(table);
}

static bool has_timeline(const struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++)
        if (process_has_timeline(&run->processes.items[i]))
            return true;
    return false;
}

static bool choose(struct flame *flame, const char *name)
{
    for (size_t i = 0; i < flame->types.count; i++) {
        if (strcmp(flame->types.items[i].name, name) == 0) {
            flame->chosen = i;
            return true;
        }
    }
    return false;
}

static struct error *refuse(const struct flame *flame, const char *value)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < flame->types.count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", flame->types.items[i].name);
    return error_create("--value: nothing in the trace adds up to '%s'; choose one of: %s", value,
                        buffer_text(&names));
}

/* Idle time takes a scan of every event, where the other sums are stored. */
static void gather(struct builder *builder, bool wants_all)
{
    const char *value = builder->options->value;
    find_type(builder, EXECUTIONS, COUNT_UNIT);
    add_view(builder, "tree", add_work);
    if (!has_timeline(builder->run))
        return;
    find_type(builder, GPU_TIME, TIME_UNIT);
    find_type(builder, IDLE_TIME, TIME_UNIT);
    if (wants_all || (value && strcmp(value, IDLE_TIME) == 0))
        add_view(builder, "idle", add_idle_time);
}

struct error *flame_init(struct flame *flame, struct run *run, const struct export_options *options,
                         bool wants_all)
{
    struct builder builder = {.flame = flame, .run = run, .options = options};
    gather(&builder, wants_all);
    folder_deinit(&builder.folder);
    stack_deinit(&builder.stack);
    buffer_deinit(&builder.text);
    free(builder.path.items);
    map_deinit(&builder.types);

    if (options->value)
        return choose(flame, options->value) ? NULL : refuse(flame, options->value);
    if (!choose(flame, GPU_TIME) && flame->stacks.count)
        warnings_add(&run->warnings, "no-gpu-time", false,
                     "no GPU time was measured, so the export counts launches; --value chooses "
                     "another sum");
    return NULL;
}

void flame_deinit(struct flame *flame)
{
    for (size_t i = 0; i < flame->stacks.count; i++)
        free(flame->stacks.items[i].sums.items);
    free(flame->stacks.items);
    free(flame->types.items);
    intern_deinit(&flame->texts);
    intern_deinit(&flame->frames);
    intern_deinit(&flame->paths);
}

const uint32_t *flame_path(const struct flame *flame, size_t stack, size_t *depth)
{
    const uint32_t *frames = intern_get(&flame->paths, stack + 1, depth);
    *depth /= sizeof(*frames);
    return frames;
}

uint64_t flame_sum(const struct flame *flame, size_t stack, size_t type)
{
    const struct flame_stack *found = &flame->stacks.items[stack];
    return type < found->sums.count ? MIN_OF(found->sums.items[type], INT64_MAX) : 0;
}
