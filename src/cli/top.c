/* kernpath top: a live table of a running recording. */
#include "render/top.h"

#include <signal.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/options.h"
#include "cli/report_warnings.h"
#include "cli/screen.h"
#include "trace/directory.h"

/* Keys get their turn so often, also while a long trace is read. */
#define TURN_NS (100 * NS_PER_MS)
#define SHORTEST_INTERVAL_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (3600 * NS_PER_S)
#define DEFAULT_ROWS 10
#define CONTROL(letter) ((letter) - '@')

struct request {
    struct top_options shown;
    uint64_t interval, count, rank, top;
};

static const struct option_spec options[] = {
    OPTION("view", OPTION_CHOICE, struct request, shown.view,
           .value = "overview|kernels|lines|paths", .help = "the tables to start with"),
    OPTION("sort", OPTION_CHOICE, struct request, shown.order, .value = "time|count|mean",
           .help = "their order"),
    OPTION("all", OPTION_SWITCH, struct request, shown.shows_all,
           .help = "sum since the start, and not over the last 5 s"),
    OPTION("rank", OPTION_COUNT, struct request, rank, .value = "N", .help = "only this rank"),
    OPTION("interval", OPTION_TIME, struct request, interval, .value = "T",
           .help = "the time between updates (default 1s)"),
    OPTION("count", OPTION_COUNT, struct request, count, .letter = 'n', .value = "N",
           .help = "print at most N updates as plain text, and exit"),
    OPTION("top", OPTION_COUNT, struct request, top, .value = "N",
           .help = "in plain text, N rows of each table (default 10), or 0 for all"),
    {0},
};

static const struct usage usage = {
    .synopsis = "[TRACE] [OPTIONS]",
    .description =
        "Shows the kernels, call paths and GPU busy time of a recording while it runs.\n"
        "TRACE is the newest trace here by default. In a pipe it prints each update as\n"
        "plain text, until the recording ends.\n\n"
        "Keys: 1 to 4 or Tab choose the tables, s their order, a all time or 5 seconds;\n"
        "p pauses, the arrows and page keys scroll, and q quits.\n",
    .options = options,
    .examples = "  kernpath record --ring-time 1m -o serve.kpath -- python serve.py &\n"
                "  kernpath top serve.kpath\n"
                "  kernpath top serve.kpath --view lines --interval 1m >> gpu.log\n",
};

/* The last seconds of a run that is over are mostly its end, so all of it is shown then. */
static struct error *read_news(struct live *live, struct top_options *shown, uint64_t deadline)
{
    bool had_ended = live_has_ended(live);
    TRY(live_read(live, deadline));
    shown->shows_all |= !had_ended && live_has_ended(live);
    return NULL;
}

static struct error *print_updates(struct live *live, struct request *request)
{
    struct top_options *shown = &request->shown;
    shown->terminal = terminal_detect(stdout);
    shown->rows = request->top ? request->top : SIZE_MAX;
    signal(SIGPIPE, SIG_IGN);
    for (uint64_t count = 1;; count++) {
        TRY(read_news(live, shown, NONE64));
        AUTO_BUFFER struct buffer text = {0};
        render_top(&text, live, shown);
        printf("%s%s", count > 1 ? "\n" : "", buffer_text(&text));
        /* Nothing tells a program that has yet to use a GPU from one that never did. */
        bool is_last = request->count == NONE64 ? !live->running_count
                                                : count == request->count || live_has_ended(live);
        if (is_last || fflush(stdout) != 0)
            return report_finish_output();
        sleep_for(request->interval);
    }
}

static void scroll(struct top_options *shown, int key)
{
    size_t page = MAX_OF(shown->height / 3, 1);
    if (key == KEY_DOWN || key == 'j')
        shown->first_row++;
    else if (key == KEY_PAGE_DOWN)
        shown->first_row += page;
    else if (key == KEY_UP || key == 'k')
        shown->first_row -= shown->first_row > 0;
    else if (key == KEY_PAGE_UP)
        shown->first_row -= MIN_OF(shown->first_row, page);
    else if (key == KEY_HOME || key == 'g')
        shown->first_row = 0;
    else if (key == KEY_END || key == 'G')
        shown->first_row = SIZE_MAX;
}

static void obey(struct top_options *shown, int key)
{
    enum top_view view = shown->view;
    if (key >= '1' && key < '1' + TOP_VIEW_COUNT)
        shown->view = key - '1';
    else if (key == '\t')
        shown->view = (view + 1) % TOP_VIEW_COUNT;
    else if (key == 's')
        shown->order = (shown->order + 1) % LIVE_ORDER_COUNT;
    else if (key == 'a')
        shown->shows_all = !shown->shows_all;
    else if (key == 'p' || key == ' ')
        shown->is_paused = !shown->is_paused;
    else
        scroll(shown, key);
    if (shown->view != view || key == 's')
        shown->first_row = 0;
}

static void draw(struct live *live, struct top_options *shown)
{
    AUTO_BUFFER struct buffer text = {0};
    screen_size(&shown->terminal.width, &shown->height);
    render_top(&text, live, shown);
    screen_draw(buffer_text(&text));
}

static struct error *interact(struct live *live, struct request *request)
{
    struct top_options *shown = &request->shown;
    shown->terminal = terminal_detect(stdout);
    uint64_t due = 0;
    for (int key = KEY_NONE; key != 'q' && key != CONTROL('D') && key != KEY_HANG_UP;) {
        obey(shown, key);
        uint64_t now = clock_now();
        bool is_due = !shown->is_paused && now >= due;
        if (is_due) {
            TRY(read_news(live, shown, now + TURN_NS));
            due = live->is_caught_up ? now + request->interval : 0;
        }
        if (is_due || key != KEY_NONE)
            draw(live, shown);
        now = clock_now();
        key = screen_read_key(shown->is_paused ? TURN_NS : MIN_OF(due - MIN_OF(due, now), TURN_NS));
    }
    return NULL;
}

static struct error *check_request(const struct request *request, const struct operands *operands)
{
    if (operands->count > 1)
        return error_create("top takes one trace, and '%s' is a second", operands->words[1]);
    if (request->interval < SHORTEST_INTERVAL_NS || request->interval > LONGEST_INTERVAL_NS)
        return error_create("--interval takes from 100ms to 1h");
    if (!request->count)
        return error_create("--count takes 1 or more");
    if (request->rank != NONE64 && request->rank >= NONE32)
        return error_create("--rank takes a number below %u", NONE32);
    return NULL;
}

static struct error *run_command(int argc, char **argv, int *status)
{
    (void)status;
    struct request request = {
        .interval = NS_PER_S, .count = NONE64, .rank = NONE64, .top = DEFAULT_ROWS};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    TRY(check_request(&request, &operands));
    AUTO_FREE char *newest = NULL;
    if (!operands.count)
        TRY(trace_directory_newest(".", &newest));
    const char *trace = operands.count ? operands.words[0] : newest;
    TRY(trace_directory_check(trace));

    struct live *live = live_create(trace, (uint32_t)request.rank);
    bool has_screen = request.count == NONE64 && screen_open();
    struct error *error = has_screen ? interact(live, &request) : print_updates(live, &request);
    screen_close();
    live_destroy(live);
    return error;
}

const struct command top_command = {
    .name = "top",
    .summary = "show a running recording's kernels, call paths and GPU busy time",
    .error_status = EXIT_BAD_INPUT,
    .run = run_command,
};
