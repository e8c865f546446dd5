#include "trace/control.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system.h"
#include "base/units.h"
#include "trace/claim.h"

#define STATE_NAME "kernpath-control"
#define ANSWER_NAME "answer"
#define OVER_WORD "over"

enum {
    /* Whoever may write to the trace may steer, and the owner's collectors must read the result. */
    STATE_MODE = 0644,
};

static const char *const order_names[] = {"none", "start", "stop", "final"};

/* An NFS client trusts what it knows of a directory's names until the directory is opened again. */
static bool read_line(const char *directory, const char *name, struct buffer *line)
{
    int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    close(descriptor);
    AUTO_FREE char *path = xasprintf("%s/%s", directory, name);
    if (!system_read_file(path, line) || !line->size || line->data[line->size - 1] != '\n')
        return false;
    line->size--;
    return true;
}

static bool replace_line(const char *directory, const char *name, mode_t mode, const char *line)
{
    AUTO_FREE char *path = xasprintf("%s/%s", directory, name);
    AUTO_FREE char *draft = xasprintf("%s.%" PRIx64, path, system_random());
    if (system_write_file(draft, mode, line, strlen(line))) {
        /* Against the umask. A file system that has no modes may refuse. */
        chmod(draft, mode);
        if (rename(draft, path) == 0)
            return true;
    }
    int code = errno;
    unlink(draft);
    errno = code;
    return false;
}

static bool take_number(char **rest, uint64_t *number)
{
    return *rest && units_parse_count(strsep(rest, " "), number);
}

static bool take_order(char **rest, enum control_order *order)
{
    const char *word = strsep(rest, " ");
    for (*order = 0; word && *order < ARRAY_LENGTH(order_names); ++*order) {
        if (strcmp(word, order_names[*order]) == 0)
            return true;
    }
    return false;
}

bool control_read(const char *trace, const char *run_id, struct control_state *state)
{
    AUTO_BUFFER struct buffer line = {0};
    if (!read_line(trace, STATE_NAME, &line))
        return false;
    char *rest = buffer_text(&line);
    struct control_state found;
    /* --force leaves the file of the run that it replaces. */
    if (!take_number(&rest, &found.request) || !take_order(&rest, &found.order) ||
        !take_number(&rest, &found.order_request) || !take_number(&rest, &found.order_time) ||
        !rest || strcmp(rest, run_id) != 0)
        return false;
    *state = found;
    return true;
}

static struct error *advance(const char *trace, const char *run_id, enum control_order order,
                             uint64_t *request)
{
    struct control_state state = {0};
    control_read(trace, run_id, &state);
    bool is_over = state.order == CONTROL_STOP_FOR_GOOD;
    if (is_over && order == CONTROL_START)
        return error_create("%s was stopped with --final; record the job again", trace);

    *request = ++state.request;
    if (order != CONTROL_NO_ORDER && !is_over)
        state = (struct control_state){*request, order, *request, clock_read(CLOCK_REALTIME)};
    AUTO_FREE char *line =
        xasprintf("%" PRIu64 " %s %" PRIu64 " %" PRIu64 " %s\n", state.request,
                  order_names[state.order], state.order_request, state.order_time, run_id);
    if (!replace_line(trace, STATE_NAME, STATE_MODE, line))
        return error_create("cannot write to %s: %s; only who may write to a trace can steer it",
                            trace, strerror(errno));
    return NULL;
}

struct error *control_request(const char *trace, enum control_order order, uint64_t *request)
{
    AUTO_FREE char *run_id = trace_directory_owner(trace);
    if (!run_id)
        return error_create("%s is not the trace that a job records to, or is not yours to read",
                            trace);
    /* Where there are no locks, one of two requests that come at the same instant can be lost. */
    int lock = trace_directory_lock(trace);
    struct error *error = advance(trace, run_id, order, request);
    if (lock >= 0)
        close(lock);
    return error;
}

struct error *control_answer(const char *folder, mode_t file_mode, struct control_answer answer)
{
    AUTO_FREE char *line =
        xasprintf("%" PRIu64 "%s\n", answer.request, answer.is_over ? " " OVER_WORD : "");
    return replace_line(folder, ANSWER_NAME, file_mode, line)
               ? NULL
               : error_from_errno("cannot write to %s", folder);
}

struct control_answer control_answered(const char *folder)
{
    AUTO_BUFFER struct buffer line = {0};
    char *rest = read_line(folder, ANSWER_NAME, &line) ? buffer_text(&line) : NULL;
    uint64_t request;
    if (!take_number(&rest, &request))
        return (struct control_answer){0};
    return (struct control_answer){request, rest && strcmp(rest, OVER_WORD) == 0};
}
