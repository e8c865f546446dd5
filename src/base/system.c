#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/process_stat.h"
#include "base/units.h"

enum {
    READ_SIZE = 4096,
    READ_LIMIT = 1 << 20,
};

const char *system_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool system_takes_escapes(int descriptor)
{
    const char *kind = system_variable("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

bool system_switch_is_on(const char *variable)
{
    const char *value = system_variable(variable);
    bool is_on;
    return value && units_parse_switch(value, &is_on) && is_on;
}

uint64_t system_time_variable(const char *name)
{
    const char *value = system_variable(name);
    uint64_t ns;
    return value && units_parse_time(value, &ns) ? ns : 0;
}

char *system_host_name(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    return xstrdup(gethostname(name, sizeof(name)) == 0 && *name ? name : "unknown");
}

const char *system_temporary_folder(void)
{
    const char *folder = system_variable("TMPDIR");
    return folder ? folder : "/tmp";
}

char *system_absolute_path(const char *path)
{
    AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    return here ? xasprintf("%s/%s", here, path) : xstrdup(path);
}

uint64_t system_memory_limit(void)
{
    struct rlimit space = {.rlim_cur = RLIM_INFINITY}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return MIN_OF(space.rlim_cur, data.rlim_cur);
}

uint64_t system_random(void)
{
    uint64_t value;
    if (getrandom(&value, sizeof(value), GRND_NONBLOCK) == sizeof(value))
        return value;
    return hash_mix(hash_mix(clock_read(CLOCK_REALTIME), clock_now()), (uint64_t)getpid());
}

bool system_read_file(const char *path, struct buffer *contents)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    ssize_t length;
    do {
        length = read(file, buffer_reserve(contents, READ_SIZE), READ_SIZE);
        contents->size += (size_t)MAX_OF(length, 0);
    } while (length > 0 && contents->size < READ_LIMIT);
    close(file);
    return length >= 0;
}

bool system_read_regular_file(const char *path, size_t largest, struct buffer *contents)
{
    /* Merely opening a device can have an effect. */
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > largest) {
        errno = S_ISREG(status.st_mode) ? EFBIG : EINVAL;
        return false;
    }
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    size_t left = (size_t)status.st_size;
    ssize_t length;
    while ((length = TEMP_FAILURE_RETRY(read(file, buffer_reserve(contents, left), left))) > 0) {
        contents->size += (size_t)length;
        left -= (size_t)length;
    }
    close(file);
    return length == 0;
}

bool system_write_file(const char *path, mode_t mode, const void *data, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return false;
    size_t done = 0;
    for (ssize_t length = 1; done < size && length > 0; done += (size_t)MAX_OF(length, 0))
        length = TEMP_FAILURE_RETRY(write(file, (const char *)data + done, size - done));
    return close(file) == 0 && done == size;
}

static bool copy_bytes(int source, const char *to, mode_t mode)
{
    struct stat status;
    int file =
        fstat(source, &status) == 0 ? open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode) : -1;
    if (file < 0)
        return false;
    off_t done = 0;
    for (ssize_t length = 1; done < status.st_size && length > 0;)
        length = TEMP_FAILURE_RETRY(sendfile(file, source, &done, (size_t)(status.st_size - done)));
    return close(file) == 0 && done == status.st_size;
}

bool system_copy_file(const char *from, const char *to, mode_t mode)
{
    int source = open(from, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (source < 0)
        return false;
    bool is_copied = copy_bytes(source, to, mode);
    int code = errno;
    close(source);
    errno = code;
    return is_copied;
}

FILE *system_open_nameless_file(const char *folder)
{
    AUTO_FREE char *path = xasprintf("%s/kernpath-XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    return fdopen(descriptor, "r+");
}

bool system_process_arguments(pid_t pid, struct buffer *arguments)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/cmdline", pid);
    return system_read_file(path, arguments) && arguments->size;
}

pid_t system_process_parent(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
    struct process_stat stat;
    return process_stat_read(path, &stat) && !stat.has_ended ? (pid_t)stat.parent : 0;
}

int system_move_above_standard(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}
