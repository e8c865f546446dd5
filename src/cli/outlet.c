#include "cli/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "cli/message.h"
#include "trace/directory_pattern.h"

struct error *outlet_init(struct outlet *outlet, const char *pattern)
{
    outlet->descriptor = STDERR_FILENO;
    if (pattern) {
        TRY(trace_pattern_expand(pattern, (uint32_t)getpid(), &outlet->path));
        outlet->descriptor = open(
            outlet->path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);
        if (outlet->descriptor >= 0)
            outlet->descriptor = system_move_above_standard(outlet->descriptor);
        if (outlet->descriptor < 0)
            return error_from_errno("cannot write to %s", outlet->path);
    }
    struct stat file;
    outlet->has_failed = fstat(outlet->descriptor, &file) != 0;
    outlet->atomic_size = !outlet->has_failed && S_ISREG(file.st_mode) ? SIZE_MAX : PIPE_BUF;
    outlet->terminal = terminal_detect_on(outlet->descriptor);
    return NULL;
}

void outlet_deinit(struct outlet *outlet)
{
    if (outlet->path && outlet->descriptor >= 0)
        close(outlet->descriptor);
    free(outlet->path);
}

/* As many lines as one write keeps together, and at least one. */
static size_t next_piece(const struct outlet *outlet, const uint8_t *text, size_t size)
{
    if (size <= outlet->atomic_size)
        return size;
    const uint8_t *end = memrchr(text, '\n', outlet->atomic_size);
    end = end ? end : memchr(text, '\n', size);
    return end ? (size_t)(end - text) + 1 : size;
}

static void give_up(struct outlet *outlet)
{
    outlet->has_failed = true;
    message_print("warning: cannot write to %s: %s; the program goes on, and no more calls are "
                  "printed",
                  outlet->path ? outlet->path : "stderr", strerror(errno));
}

void outlet_write(struct outlet *outlet, struct buffer *lines)
{
    for (size_t done = 0; done < lines->size && !outlet->has_failed;) {
        const uint8_t *rest = lines->data + done;
        ssize_t written =
            write(outlet->descriptor, rest, next_piece(outlet, rest, lines->size - done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* The program shares stderr, and may have made it so. */
            poll(&(struct pollfd){.fd = outlet->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            give_up(outlet);
    }
    lines->size = 0;
}
