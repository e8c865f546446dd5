#include "base/process_stat.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Counted from 1, as in proc(5). */
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_START_TIME = 22,
    FIELD_STACK_START = 28,

    FLAG_EXITING = 0x4,
    FLAG_FORKED_WITHOUT_EXEC = 0x40,
};

bool process_stat_read(const char *path, struct process_stat *stat)
{
    char line[1024] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool was_read = read(file, line, sizeof(line) - 1) > 0;
    close(file);

    /* "PID (NAME) STATE PARENT ...", where the name can hold anything. */
    const char *fields[FIELD_STACK_START + 1];
    const char *at = was_read ? strrchr(line, ')') : NULL;
    for (int number = FIELD_STATE; number <= FIELD_STACK_START; number++) {
        at = at ? strchr(at, ' ') : NULL;
        if (!at)
            return false;
        fields[number] = ++at;
    }
    uint64_t flags = strtoull(fields[FIELD_FLAGS], NULL, 10);
    *stat = (struct process_stat){
        .is_exiting = flags & FLAG_EXITING,
        .has_ended = *fields[FIELD_STATE] == 'Z' || *fields[FIELD_STATE] == 'X',
        .is_suspended = *fields[FIELD_STATE] == 'T' || *fields[FIELD_STATE] == 't',
        .was_forked_without_exec = flags & FLAG_FORKED_WITHOUT_EXEC,
        .parent = (uint32_t)strtoul(fields[FIELD_PARENT], NULL, 10),
        .start_ticks = strtoull(fields[FIELD_START_TIME], NULL, 10),
        .stack_start = strtoull(fields[FIELD_STACK_START], NULL, 10),
    };
    return true;
}
