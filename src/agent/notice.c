#include "agent/notice.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/link.h"
#include "agent/settings.h"
#include "agent/thread.h"
#include "base/hash.h"

enum {
    MAX_MESSAGE = 1536,
    MAX_NOTICES = 64,
};

/* The hashes of the ids that were told. */
static _Atomic uint64_t told[MAX_NOTICES];

/* A closed pipe, or a file at its size limit, must not kill the program. */
static void write_without_signals(const char *line, size_t length)
{
    sigset_t signals, previous;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &previous);
    if (write(STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void notice_print(const char *format, ...)
{
    int saved_errno = errno;
    char line[MAX_MESSAGE] = "kernpath: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof(line) - length, format, arguments);
    va_end(arguments);

    for (; line[length]; length++) {
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    }
    line[length++] = '\n';
    write_without_signals(line, length);
    errno = saved_errno;
}

static bool is_first_time(const char *id)
{
    uint64_t hash = hash_bytes(id, strlen(id)) | 1;
    for (size_t i = 0; i < MAX_NOTICES; i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&told[i], &found, hash))
            return true;
        if (found == hash)
            return false;
    }
    return false;
}

void notices_forget(void)
{
    for (size_t i = 0; i < MAX_NOTICES; i++)
        atomic_store(&told[i], 0);
}

PRINTF_LIKE(4, 0)
static void tell(enum severity severity, const char *id, bool is_urgent, const char *format,
                 va_list arguments)
{
    if (!is_first_time(id))
        return;
    int saved_errno = errno;
    char message[MAX_MESSAGE];
    vsnprintf(message, sizeof(message), format, arguments);

    struct wire_notice notice = {
        .id = define_string(id),
        .message = define_string(message),
        .severity = severity,
    };
    bool stored = notice.message && define_record(WIRE_NOTICE, &notice.header, sizeof(notice));
    if (!stored || is_urgent || !agent_settings.has_wrapper)
        notice_print("%s", message);
    errno = saved_errno;
}

void agent_notice(enum severity severity, const char *id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(severity, id, false, format, arguments);
    va_end(arguments);
}

void agent_alert(enum severity severity, const char *id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(severity, id, true, format, arguments);
    va_end(arguments);
}

void agent_count_loss(enum loss_cause cause, uint64_t count)
{
    if (agent_is_recording())
        atomic_fetch_add_explicit(&agent_shared->losses[cause], count, memory_order_relaxed);
}
