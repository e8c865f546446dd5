#include "render/top.h"

#include <stdlib.h>

#include "render/amounts.h"
#include "render/page.h"

enum {
    MOST_WARNINGS = 3,
    /* Of a screen, the devices get up to this fraction. */
    DEVICES_PART = 3,
    /* Besides its rows, a table has its titles and says how many it leaves out. */
    TABLE_FRAME_LINES = 2,
};

struct frame {
    struct buffer *out;
    struct live *live;
    struct top_options *options;
    struct live_period period;
    struct text_options text;
    struct page page;
    size_t line_count;
};

/* What is left above the line of keys. */
static size_t lines_left(const struct frame *frame)
{
    size_t height = frame->options->height;
    return height ? height - 1 - frame->line_count : SIZE_MAX;
}

static void append_line(struct frame *frame, const char *text)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_append_text(&line, text);
    if (frame->options->height)
        terminal_cut(frame->page.terminal, &line, frame->options->terminal.width);
    buffer_printf(frame->out, "%s\n", buffer_text(&line));
}

static void put_line(struct frame *frame, const char *text)
{
    if (!lines_left(frame))
        return;
    append_line(frame, text);
    frame->line_count++;
}

/* Any text. */
static PRINTF_LIKE(3, 4) void put_styled(struct frame *frame, enum style style, const char *format,
                                         ...)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    page_append_text(&frame->page, &line, style, buffer_text(&text));
    put_line(frame, buffer_text(&line));
}

static struct amount duration(const struct frame *frame, uint64_t from, uint64_t to)
{
    return amount_duration(frame->page.terminal, to - MIN_OF(from, to));
}

static const char *state_of(const struct frame *frame)
{
    const struct live *live = frame->live;
    if (frame->options->is_paused)
        return "paused";
    if (!live->is_caught_up)
        return "catching up";
    if (live->running_count)
        return "running";
    return live->health.complete ? "ended" : "ended, incomplete";
}

static void put_headline(struct frame *frame)
{
    const struct live *live = frame->live;
    size_t count = live->run->processes.count;
    put_styled(frame, STYLE_BOLD, "%s at %s: %s kernel%s, %s dropped, %s process%s, %s",
               state_of(frame), duration(frame, live->run->base_time, live->now).text,
               amount_count(live->health.kernels).text, live->health.kernels == 1 ? "" : "s",
               amount_count(live->health.dropped).text, amount_count(count).text,
               count == 1 ? "" : "es", live->trace);
}

/* These say what a live table is, or speak of events that it does not read. */
static bool goes_without_saying(const struct warning *warning)
{
    return strcmp(warning->id, "running") == 0 || strcmp(warning->id, "empty") == 0;
}

static void put_warnings(struct frame *frame)
{
    const struct live *live = frame->live;
    size_t count = 0, limit = frame->options->height ? MOST_WARNINGS : SIZE_MAX;
    for (size_t i = 0; i < live->warnings.list.count; i++) {
        const struct warning *warning = &live->warnings.list.items[i];
        if (!goes_without_saying(warning) && count++ < limit)
            put_styled(frame, warning->incomplete ? STYLE_BAD : STYLE_PLAIN, "[%s] %s", warning->id,
                       warning->message);
    }
    if (count > limit)
        put_styled(frame, STYLE_DIM, "and %zu more, which `kernpath report` lists", count - limit);
    if (live->unfinished.count)
        put_styled(frame, STYLE_OPERATOR, "%s unfinished and in no figure, the oldest for %s: %s",
                   amount_count(live->unfinished.count).text,
                   duration(frame, live->unfinished.since, live->now).text,
                   run_string(live->run, live->unfinished.name));
}

static void put_period(struct frame *frame)
{
    static const char *const orders[LIVE_ORDER_COUNT] = {"GPU time", "count", "mean"};
    const struct live_period *period = &frame->period;
    size_t first = frame->options->first_row;
    AUTO_FREE char *place = first ? xasprintf(", from row %zu", first + 1) : xstrdup("");
    put_styled(frame, STYLE_DIM, "%s %s, by %s%s", period->is_recent ? "the last" : "all",
               duration(frame, period->from, period->to).text, orders[frame->options->order],
               place);
}

/* In at most `lines` lines, from its row `first` on. */
static void put_table(struct frame *frame, const struct table *whole, size_t first, size_t lines)
{
    if (lines <= TABLE_FRAME_LINES || first >= whole->rows.count)
        return;
    /* Names are fitted to all rows of a table, so it gets only those that can show. */
    struct table table = *whole;
    size_t count = whole->rows.count - first;
    size_t room = frame->options->height ? lines - 1 - (count >= lines) : frame->options->rows;
    table.rows.items += first;
    table.rows.count = MIN_OF(count, room);
    table.omitted = count - table.rows.count;

    AUTO_FREE char *text = NULL;
    size_t size;
    frame->page.stream = open_memstream(&text, &size);
    if (!frame->page.stream)
        out_of_memory();
    page_put_table(&frame->page, &table);
    if (fclose(frame->page.stream) != 0)
        out_of_memory();
    for (char *rest = text; rest && *rest && lines; lines--)
        put_line(frame, strsep(&rest, "\n"));
}

static void put_devices(struct frame *frame)
{
    struct table *table = live_device_table(frame->live, &frame->period);
    put_table(frame, table, 0, MAX_OF(lines_left(frame) / DEVICES_PART, TABLE_FRAME_LINES + 1));
    if (table->note)
        put_styled(frame, STYLE_DIM, "%s", table->note);
    table_destroy(table);
}

/* Tables share the room evenly, and one that needs less leaves it to the other. */
static void put_work(struct frame *frame, struct table *const *tables, size_t count)
{
    if (!tables[0]->rows.count) {
        put_line(frame, "");
        put_line(frame, "no GPU work ended in that time");
    }
    for (size_t i = 0; i < count && tables[i]->rows.count; i++) {
        put_line(frame, "");
        size_t lines = lines_left(frame);
        if (i + 1 < count)
            lines -= MIN_OF(lines / 2, tables[i + 1]->rows.count + TABLE_FRAME_LINES);
        put_table(frame, tables[i], MIN_OF(frame->options->first_row, tables[i]->rows.count - 1),
                  lines);
    }
}

static void put_figures(struct frame *frame)
{
    static const enum live_grouping groupings[TOP_VIEW_COUNT] = {LIVE_BY_KERNEL, LIVE_BY_KERNEL,
                                                                 LIVE_BY_LINE, LIVE_BY_PATH};
    struct top_options *options = frame->options;
    struct table *tables[2];
    size_t count = options->view == TOP_OVERVIEW ? 2 : 1, longest = 1;
    for (size_t i = 0; i < count; i++) {
        tables[i] = live_work_table(frame->live, &frame->period,
                                    i ? LIVE_BY_LINE : groupings[options->view], options->order);
        longest = MAX_OF(longest, tables[i]->rows.count);
    }
    options->first_row = MIN_OF(options->first_row, longest - 1);

    put_headline(frame);
    put_warnings(frame);
    put_period(frame);
    put_line(frame, "");
    put_devices(frame);
    put_work(frame, tables, count);
    for (size_t i = 0; i < count; i++)
        table_destroy(tables[i]);
}

static void put_keys(struct frame *frame)
{
    static const char *const views[TOP_VIEW_COUNT] = {"1 overview", "2 kernels", "3 lines",
                                                      "4 paths"};
    const struct top_options *options = frame->options;
    while (lines_left(frame))
        put_line(frame, "");
    AUTO_BUFFER struct buffer line = {0};
    terminal_append(&options->terminal, &line, STYLE_DIM, "q quit  ");
    for (size_t i = 0; i < TOP_VIEW_COUNT; i++) {
        terminal_append(&options->terminal, &line, i == options->view ? STYLE_BOLD : STYLE_DIM,
                        views[i]);
        append_spaces(&line, 2);
    }
    terminal_append(&options->terminal, &line, STYLE_DIM,
                    options->shows_all ? "s sort  a recent  p pause" : "s sort  a all  p pause");
    append_line(frame, buffer_text(&line));
}

void render_top(struct buffer *out, struct live *live, struct top_options *options)
{
    struct frame frame = {
        .out = out,
        .live = live,
        .options = options,
        .period = live_period(live, !options->shows_all),
        .text = {.terminal = options->terminal, .top = SIZE_MAX, .is_brief = true},
    };
    frame.text.terminal.width = MAX_OF(options->terminal.width, TERMINAL_LEAST_WIDTH);
    frame.page =
        (struct page){.run = live->run, .options = &frame.text, .terminal = &frame.text.terminal};
    if (live->run->processes.count)
        put_figures(&frame);
    else
        put_styled(&frame, STYLE_BOLD, "no process%s has used a GPU API yet: %s",
                   live->run->filter.rank == NONE32 ? "" : " of that rank", live->trace);
    if (options->height)
        put_keys(&frame);
}
