#include "import/import.h"

#include <sys/stat.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "import/json.h"
#include "trace/directory.h"

#define EACH_FORMAT(FORMAT)                                                                        \
    FORMAT(torch)                                                                                  \
    FORMAT(timemory)

#define DECLARE(name) extern const struct import_format name##_import_format;
#define ADDRESS(name) &name##_import_format,

EACH_FORMAT(DECLARE)
const struct import_format *const import_formats[] = {EACH_FORMAT(ADDRESS) NULL};

static enum json_choice look_for_key(const struct json_value *value, void *found)
{
    if (value->depth == 0 && value->type != JSON_ARRAY)
        return value->type == JSON_OBJECT ? JSON_ENTER : JSON_STOP;
    for (const struct import_format *const *format = import_formats; *format; format++) {
        if (value->depth ? strcmp(value->key, (*format)->key) == 0 : (*format)->takes_array) {
            *(const struct import_format **)found = *format;
            return JSON_STOP;
        }
    }
    return JSON_SKIP;
}

static struct error *unknown_format(void)
{
    AUTO_BUFFER struct buffer keys = {0};
    for (const struct import_format *const *format = import_formats; *format; format++)
        buffer_printf(&keys, "%s\"%s\"", keys.size ? " or " : "", (*format)->key);
    return error_create("at byte 0: this JSON is not an object with the key %s; 'kernpath help "
                        "import' lists the formats",
                        buffer_text(&keys));
}

static struct error *read_file(const char *path, const struct import_target *target)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno("cannot open it");
    /* It is read twice. */
    if (!S_ISREG(status.st_mode))
        return error_create("it is not a regular file; name the JSON file itself");

    const struct import_format *format = NULL;
    TRY(json_read(path, &(struct json_visitor){.choose = look_for_key}, (void *)&format));
    return format ? format->read(path, target) : unknown_format();
}

struct error *import_file(const char *path, const struct import_target *target)
{
    return error_wrap(read_file(path, target), "%s", path);
}

struct error *import_create_writer(const char *path, const struct import_target *target,
                                   struct trace_identity identity, struct trace_writer **writer)
{
    AUTO_FREE char *folder = NULL;
    TRY(trace_directory_add_process(target->directory, 0, NULL, target->share, &folder));
    AUTO_FREE char *command = xasprintf("imported from %s", basename(path));
    identity.run_id = target->run_id;
    identity.command = command;
    return trace_writer_create(folder, trace_file_mode(target->share), &identity, writer);
}

void import_write_loss(struct trace_writer *writer, enum loss_cause cause, uint64_t count)
{
    if (count)
        trace_writer_add_loss(writer, &(struct trace_loss){.count = count, .cause = cause});
}
