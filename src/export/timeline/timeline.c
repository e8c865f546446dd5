#include "export/timeline/timeline.h"

#include "analysis/health.h"
#include "analysis/recorded.h"
#include "export/timeline/painter.h"

struct drawing {
    const struct export_options *options;
    struct canvas *canvas;
    struct numbers numbers;
    struct arrows arrows;
};

static void draw_process(struct open_process *process, void *result, void *context)
{
    (void)result;
    struct drawing *drawing = context;
    if (ferror(drawing->canvas->stream))
        return;
    struct painter painter = {
        .process = process,
        .canvas = drawing->canvas,
        .tracks = {.process = process, .canvas = drawing->canvas, .numbers = &drawing->numbers},
        .captions = {.definitions = process->definitions, .is_full = drawing->options->full},
        .arrows = &drawing->arrows,
    };
    arrows_begin_process(&drawing->arrows);
    tracks_begin(&painter.tracks);
    paint_slices(&painter);
    paint_counters(&painter);
    tracks_deinit(&painter.tracks);
    captions_deinit(&painter.captions);
}

/* A flight recorder's trace can start hours after its base time. */
static uint64_t first_instant(const struct run *run)
{
    uint64_t first = NONE64;
    for (size_t i = 0; i < run->processes.count; i++)
        first = MIN_OF(first, recorded_start(&run->processes.items[i]));
    return first < run->to ? MAX_OF(first, run->from) : run->from;
}

/* Whoever is sent the file does not see the terminal. */
static void draw_warnings(struct run *run, struct drawing *drawing)
{
    struct canvas *canvas = drawing->canvas;
    bool is_complete = health_check(run).complete;
    if (!run->warnings.list.count)
        return;
    canvas->process(canvas, numbers_claim(&drawing->numbers, 0),
                    is_complete ? "kernpath: warnings" : "kernpath: the trace is incomplete");
    uint64_t time = timeline_time(run, first_instant(run));
    CLEANUP(captions_deinit) struct captions captions = {0};
    for (size_t i = 0; i < run->warnings.list.count; i++) {
        const struct warning *warning = &run->warnings.list.items[i];
        struct caption *id = caption_of_word(&captions, warning->id);
        struct track track = {.kind = TRACK_SLICES,
                              .id = numbers_claim(&drawing->numbers, 0),
                              .order = i,
                              .name = id->text};
        canvas->track(canvas, &track);
        AUTO_BUFFER struct buffer look = {0};
        struct slice slice = {.track = track.id,
                              .start = time,
                              .end = time,
                              .is_instant = true,
                              .look = &look,
                              .name = caption_of_word(&captions, warning->message),
                              .category = caption_of_word(&captions, "warning")};
        canvas->slice(canvas, &slice);
    }
}

void timeline_draw(struct run *run, const struct export_options *options, struct canvas *canvas)
{
    static const struct pass pass = {.merge = draw_process};
    struct drawing drawing = {.options = options, .canvas = canvas};
    pass_run(run, &pass, &drawing);
    draw_warnings(run, &drawing);
    arrows_deinit(&drawing.arrows);
    map_deinit(&drawing.numbers.taken);
}
