#include "analysis/findings/inquiry.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/recorded.h"
#include "base/buffer.h"

/* What the sweep leaves of one process. */
struct notes {
    struct waste_book book;
    struct step_marks marks;
    /* The symbols of sampled kernels that were launched with shared memory. */
    struct map sharing;
    /* The sampler waited for the device, so the gaps are not the program's. */
    bool is_disturbed;
};

static void begin(const struct sweep *sweep, void *state)
{
    const char *mode = recorded_property(sweep->process, PROPERTY_PC_MODE);
    struct notes *notes = state;
    notes->is_disturbed = mode && strcmp(mode, "continuous") != 0;
    waste_open(&notes->book, sweep);
}

static void see_work(const struct sweep *sweep, void *state, const struct trace_work *work,
                     const struct host_call *call)
{
    (void)call;
    struct notes *notes = state;
    waste_see_work(&notes->book, sweep, work);
    step_marks_see(&notes->marks, sweep, work);
    const struct launch_shape *shape = &work->shape;
    if (sweep->process->run->samples.rows.count && work->kind == WORK_KERNEL &&
        shape->static_shared_bytes != NONE32 &&
        (shape->static_shared_bytes || shape->dynamic_shared_bytes))
        map_put(&notes->sharing, work->name, true);
}

static void see_gap(const struct sweep *sweep, void *state, const struct gap *gap)
{
    struct notes *notes = state;
    if (!notes->is_disturbed)
        waste_see_gap(&notes->book, sweep, gap);
}

static void see_step(const struct sweep *sweep, void *state, const struct step *step)
{
    waste_see_step(&((struct notes *)state)->book, sweep, step);
}

static struct leak describe_leak(struct inquiry *inquiry, struct open_process *process,
                                 const struct holdings *holdings, const struct memory_space *space)
{
    struct leak leak = {.space = *space, .steps = holdings->steps};
    CLEANUP(map_deinit) struct map by_line = {0};
    for (size_t i = 0; i < holdings->sites.count; i++) {
        const struct memory_site *site = &holdings->sites.items[i];
        if (site->device != space->device || !site->held.growth_bytes)
            continue;
        uint32_t path = translate_path(&process->translator, site->path);
        uint32_t line = fold_line_path(&inquiry->folder, inquiry->run->definitions, path);
        uint64_t growth = sum_of(map_get(&by_line, line), site->held.growth_bytes);
        map_put(&by_line, line, growth);
        if (growth > leak.line_growth_bytes) {
            leak.stack = path;
            leak.line_growth_bytes = growth;
        }
    }
    return leak;
}

static void add_leaks(struct inquiry *inquiry, struct open_process *process,
                      const struct step_marks *marks)
{
    AUTO_HOLDINGS struct holdings holdings;
    holdings_init(&holdings, process, marks, NONE64);
    for (size_t i = 0; i < holdings.spaces.count; i++) {
        const struct memory_space *space = &holdings.spaces.items[i];
        if (space->leaks)
            ARRAY_PUSH(&inquiry->leaks, describe_leak(inquiry, process, &holdings, space));
    }
}

static void note_sharing(struct inquiry *inquiry, struct open_process *process,
                         const struct map *symbols)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(symbols, &position));) {
        uint32_t name = translate_kernel_name(&process->translator, (uint32_t)entry->key);
        struct kernel_facts *kernel = kernel_list_find(&inquiry->kernels, name);
        if (kernel)
            kernel->has_shared_memory = true;
    }
}

static void merge(const struct sweep *sweep, void *state, void *context)
{
    struct notes *notes = state;
    struct inquiry *inquiry = context;
    waste_close(&notes->book);
    inquiry->loop_ns = sum_of(inquiry->loop_ns, notes->book.loop_ns);
    inquiry->held_up_ns = sum_of(inquiry->held_up_ns, notes->book.held_up_ns);
    suspects_add(&inquiry->suspects, inquiry->run, &inquiry->folder, sweep, &notes->book);
    if (notes->marks.list.count)
        add_leaks(inquiry, sweep->process, &notes->marks);
    note_sharing(inquiry, sweep->process, &notes->sharing);
    waste_book_deinit(&notes->book);
    step_marks_deinit(&notes->marks);
    map_deinit(&notes->sharing);
}

static void note_languages(struct inquiry *inquiry, const struct definitions *definitions)
{
    for (uint32_t id = definitions_count(definitions, TRACE_FRAME); id > 0; id--) {
        const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, id);
        const char *file = definitions_string(definitions, frame->file);
        inquiry->uses_python |= frame->kind == FRAME_PYTHON;
        inquiry->uses_pytorch |=
            frame->kind == FRAME_OPERATOR || (file && strstr(file, "-packages/torch/"));
    }
}

void inquiry_init(struct inquiry *inquiry, struct run *run, const char *step_region)
{
    static const struct rider rider = {.state_size = sizeof(struct notes),
                                       .begin = begin,
                                       .work = see_work,
                                       .gap = see_gap,
                                       .step = see_step,
                                       .merge = merge};
    *inquiry = (struct inquiry){.run = run};
    note_languages(inquiry, run->definitions);
    kernel_list_init(&inquiry->kernels, run);
    const struct ride rides[] = {{&rider, inquiry}, {&turns_rider, &inquiry->job.members}};
    sweep_run(run, step_region, rides, run->processes.count > 1 ? ARRAY_LENGTH(rides) : 1);
    job_settle(&inquiry->job, run);
}

void inquiry_deinit(struct inquiry *inquiry)
{
    suspects_deinit(&inquiry->suspects);
    free(inquiry->leaks.items);
    kernel_list_deinit(&inquiry->kernels);
    job_deinit(&inquiry->job);
    folder_deinit(&inquiry->folder);
    map_deinit(&inquiry->named_kernels);
}

void inquiry_report(struct inquiry *inquiry, struct finding finding)
{
    if (finding.kernel && map_get(&inquiry->named_kernels, map_value_of(finding.kernel)))
        return;
    map_put(&inquiry->named_kernels, map_value_of(finding.kernel), true);
    finding.id = inquiry->id;
    finding.title = inquiry->title;
    finding.estimated = finding.gain_ns != NONE64;
    table_add(inquiry->table, &finding);
}

struct finding inquiry_finding_of(const struct inquiry *inquiry, const struct suspect *suspect)
{
    uint64_t gain_ns = suspect->waste.lost_ns;
    return (struct finding){
        .stack = suspect->stack,
        .kernel = run_string(inquiry->run, suspect->waste.key.name),
        .gain_ns = gain_ns,
        .step_gain_ns = suspect->waste.steps ? usual_step_part(&suspect->usual, gain_ns) : NONE64,
        .share = suspect->loop_ns ? (double)gain_ns / (double)suspect->loop_ns : NAN,
    };
}

const char *inquiry_text(struct inquiry *inquiry, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return run_keep_text(inquiry->run, buffer_text(&text));
}

const char *inquiry_advice(struct inquiry *inquiry, const char *general, const char *pytorch)
{
    return inquiry->uses_pytorch ? inquiry_text(inquiry, "%s In PyTorch: %s", general, pytorch)
                                 : general;
}

const char *inquiry_line(struct inquiry *inquiry, uint32_t path)
{
    struct definitions *definitions = inquiry->run->definitions;
    if (!path)
        return "an unknown line";
    struct stack_frame frame =
        path_frame(definitions, fold_line_path(&inquiry->folder, definitions, path));
    if (frame.file && frame.line != NONE32)
        return inquiry_text(inquiry, "%s:%" PRIu32, base_name(frame.file), frame.line);
    return frame.function ? frame.function : "an unknown line";
}
