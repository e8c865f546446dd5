/* kernpath view: the page in a browser, with a server that makes its detail on demand. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/health.h"
#include "base/progress.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/report_warnings.h"
#include "cli/ring_copy.h"
#include "cli/scratch.h"
#include "cli/selection.h"
#include "cli/server.h"

struct request {
    struct selection selection;
    const char *base;
    uint64_t port;
    bool has_no_browser;
    /* From the operands. */
    const char *const *traces;
    size_t trace_count;
};

static const struct option_spec options[] = {
    OPTION("base", OPTION_TEXT, struct request, base, .value = "TRACE",
           .help = "add a diff against this earlier run"),
    OPTION("port", OPTION_COUNT, struct request, port, .value = "N",
           .help = "the port on 127.0.0.1; by default any that is free"),
    OPTION("no-browser", OPTION_SWITCH, struct request, has_no_browser,
           .help = "only print the address"),
    {0},
};

/* NULL where there is none to open. */
static const char *find_browser(const struct request *request)
{
    if (request->has_no_browser)
        return NULL;
    if (system_variable("BROWSER"))
        return system_variable("BROWSER");
    return system_variable("DISPLAY") || system_variable("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
}

/* In a session of its own, so that Ctrl-C leaves it open. Returns an errno. */
static int spawn_browser(const char *browser, char *file)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    pid_t child;
    int failure = posix_spawnp(&child, browser, &actions, &attributes,
                               (char *[]){(char *)browser, file, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* Other users can read a command line, so the browser gets a private file that leads it on. */
static void open_browser(const char *browser, const char *folder, const char *address)
{
    AUTO_FREE char *file = xasprintf("%s/kernpath.html", folder);
    AUTO_FREE char *text = xasprintf(
        "<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n", address);
    int failure =
        system_write_file(file, 0600, text, strlen(text)) ? spawn_browser(browser, file) : errno;
    if (failure)
        message_print("cannot start %s: %s; open the address yourself", browser, strerror(failure));
}

static void announce(const struct request *request, const struct server *server)
{
    AUTO_FREE char *host = system_host_name();
    const struct passwd *user = getpwuid(getuid());
    unsigned port = server_port(server);
    message_print("serving %s until Ctrl-C. From another machine, first run", request->traces[0]);
    message_print("  ssh -N -L %u:127.0.0.1:%u %s%s%s", port, port, user ? user->pw_name : "",
                  user ? "@" : "", host);
    puts(server_address(server));
    fflush(stdout);
}

static struct error *serve(const struct request *request, const struct resources *resources,
                           struct ring_copy *copy)
{
    const char *browser = find_browser(request);
    CLEANUP(scratch_deinit) struct scratch scratch = {0};
    if (browser)
        TRY(scratch_init(&scratch));
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);

    struct server *server;
    TRY(server_start(resources, (uint16_t)request->port, &server));
    announce(request, server);
    if (browser)
        open_browser(browser, scratch.path, server_address(server));
    int ending;
    sigwait(&endings, &ending);
    if (server_is_busy(server)) {
        /* Nobody wants that answer now, and it may take long. */
        scratch_deinit(&scratch);
        scratch_deinit(&copy->scratch);
        _exit(EXIT_SUCCESS);
    }
    server_stop(server);
    return NULL;
}

static struct error *view_run(const struct request *request, struct run *run,
                              struct ring_copy *copy)
{
    bool is_complete = health_check(run).complete;
    report_warnings_print(&run->warnings);
    if (request->selection.strict && !is_complete)
        return error_create("--strict: the trace is incomplete");
    struct resources resources;
    TRY(resources_init(&resources, run, request->base));
    struct error *error = resources_add_totals(&resources, run);
    progress_give_way_to(STDERR_FILENO);
    if (!error)
        error = serve(request, &resources, copy);
    resources_deinit(&resources);
    return error;
}

static struct error *view(const struct request *request)
{
    /* Each of the server's threads would otherwise keep what its largest answer took. */
    mallopt(M_ARENA_MAX, 1);
    signal(SIGXFSZ, SIG_IGN);
    progress_enable();
    struct run *run;
    TRY(selection_open_run(&request->selection, DETAIL_PATHS, request->traces, request->trace_count,
                           &run));
    CLEANUP(ring_copy_deinit) struct ring_copy copy = {0};
    struct error *error = ring_copy_take(&copy, &run);
    if (!error)
        error = view_run(request, run, &copy);
    run_close(run);
    return error;
}

static struct error *run_command(int argc, char **argv, int *status)
{
    static const struct usage usage = {
        .synopsis = "[TRACE...] [OPTIONS]",
        .description =
            "Opens a trace, by default the newest here, as an interactive page. It is served\n"
            "only to this machine, and only at the address that is printed. Further traces\n"
            "are merged or joined with it, as in `kernpath report`.\n",
        .options = options,
        .more_options = selection_options,
        .examples = "  kernpath view\n"
                    "  kernpath view after.kpath --base before.kpath\n"
                    "  kernpath view timed.kpath sampled.kpath counted.kpath\n"
                    "  kernpath view --no-browser --port 8123\n",
    };
    (void)status;
    struct request request = {.selection = SELECTION_ALL};
    struct operands operands;
    TRY(options_parse(&usage, argc, argv, &request, &operands));
    if (operands.helped)
        return NULL;
    TRY(selection_check(&request.selection));
    if (request.port > UINT16_MAX)
        return error_create("--port takes a number up to %u", UINT16_MAX);

    CLEANUP(trace_list_deinit) struct trace_list traces = {0};
    TRY(trace_list_init(&traces, &operands));
    request.traces = traces.names;
    request.trace_count = traces.count;
    return view(&request);
}

const struct command view_command = {
    .name = "view",
    .summary = "open a trace as an interactive page",
    .error_status = EXIT_BAD_INPUT,
    .run = run_command,
};
