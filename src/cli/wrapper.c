#include "cli/wrapper.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/progress.h"
#include "base/system.h"
#include "cli/message.h"
#include "cli/program.h"
#include "trace/directory.h"
#include "trace/directory_pattern.h"
#include "trace/reader.h"

enum {
    COLLECTOR_LIMIT_S = 60,
    COLLECTOR_POLL_MS = 5,
    EXIT_SIGNAL_BASE = 128,
};

void wrapper_set_variable(const char *name, const char *value)
{
    if ((*value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        out_of_memory();
}

static void set_variable(const char *name, const char *value, void *context)
{
    (void)context;
    wrapper_set_variable(name, value);
}

struct error *wrapper_set_variables(struct recording recording, const char *trace)
{
    AUTO_FREE char *quoted = trace_pattern_quote(trace);
    AUTO_FREE char *pattern = NULL;
    TRY(recording_absolute_pattern(quoted, &pattern));
    recording.options.output = pattern;
    /* That is done, and a daemon of this run must not do it again to a later run. */
    recording.options.force = false;
    recording_each_variable(&recording, true, set_variable, NULL);
    return NULL;
}

/* Its process has ended on this host, and its collector has not. */
static bool is_being_finished(const char *folder)
{
    if (!trace_process_is_being_written(folder))
        return false;
    struct trace_reader *reader;
    struct error *error = trace_reader_open(folder, &reader);
    if (error) {
        error_destroy(error);
        return true;
    }
    const struct trace_identity *identity = &trace_reader_process(reader)->identity;
    AUTO_FREE char *host = system_host_name();
    bool has_ended =
        strcmp(identity->host, host) == 0 && !system_process_parent((pid_t)identity->pid);
    trace_reader_close(reader);
    return has_ended;
}

bool wrapper_wait_for_collectors(const char *trace, const char *tag)
{
    AUTO_PROCESS_LIST struct process_list processes = {0};
    /* Whoever reads it next will say what is wrong with a trace that cannot be listed. */
    error_destroy(process_list_init(&processes, trace));
    uint64_t deadline = clock_now() + COLLECTOR_LIMIT_S * NS_PER_S;
    bool is_patient = true;
    PROGRESS_TASK("finishing the trace");
    for (size_t i = 0; i < processes.count; i++) {
        bool is_due = trace_folder_has_tag(processes.folders[i], tag) &&
                      is_being_finished(processes.folders[i]);
        while (is_due && is_patient && trace_process_is_being_written(processes.folders[i]))
            is_patient = program_pause(COLLECTOR_POLL_MS * NS_PER_MS) && clock_now() < deadline;
    }
    return is_patient;
}

int wrapper_exit_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
}

/* Of the signals that can kill. sigabbrev_np() needs glibc 2.32. */
static char *name_signal(int number)
{
#define NAME(signal) [signal] = #signal
    static const char *const names[NSIG] = {
        NAME(SIGHUP),  NAME(SIGINT),  NAME(SIGQUIT), NAME(SIGILL),  NAME(SIGTRAP), NAME(SIGABRT),
        NAME(SIGBUS),  NAME(SIGFPE),  NAME(SIGKILL), NAME(SIGUSR1), NAME(SIGSEGV), NAME(SIGUSR2),
        NAME(SIGPIPE), NAME(SIGALRM), NAME(SIGTERM), NAME(SIGXCPU), NAME(SIGXFSZ), NAME(SIGVTALRM),
        NAME(SIGPROF), NAME(SIGPOLL), NAME(SIGPWR),  NAME(SIGSYS),
    };
#undef NAME
    return names[number] ? xstrdup(names[number]) : xasprintf("signal %d", number);
}

int wrapper_report_ending(const char *name, int wait_status, bool quiet)
{
    if (WIFEXITED(wait_status)) {
        if (WEXITSTATUS(wait_status) && !quiet)
            message_print("%s exited with status %d", name, WEXITSTATUS(wait_status));
        return wrapper_exit_status(wait_status);
    }
    int number = WTERMSIG(wait_status);
    AUTO_FREE char *signal = name_signal(number);
    message_print("%s was killed by %s (%s%s)", name, signal, strsignal(number),
                  WCOREDUMP(wait_status) ? ", core dumped" : "");
    return wrapper_exit_status(wait_status);
}
