#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/system.h"

/* Lists all else in an exported folder, a line each, so that a later export knows what is ours. */
#define MANIFEST ".kernpath-export"
#define LARGEST_MANIFEST ((size_t)1 << 30)

typedef struct error *entry_visitor(const char *entry, void *context);

/* All that is under `folder` but the manifest, by paths from there. */
static struct error *visit_entries(const char *folder, entry_visitor *visit, void *context)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_from_errno("cannot read %s", folder);
    struct error *error = NULL;
    for (const FTSENT *found; !error && (found = fts_read(walk));) {
        const char *entry = found->fts_path + strlen(folder);
        entry += *entry == '/';
        if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR)
            error = error_create("cannot read %s: %s", found->fts_path, strerror(found->fts_errno));
        else if (*entry && found->fts_info != FTS_DP && strcmp(entry, MANIFEST) != 0)
            error = visit(entry, context);
    }
    fts_close(walk);
    return error;
}

static struct error *append_entry(const char *entry, void *manifest)
{
    buffer_printf(manifest, "%s\n", entry);
    return NULL;
}

static struct error *write_manifest(const char *folder)
{
    AUTO_BUFFER struct buffer manifest = {0};
    TRY(visit_entries(folder, append_entry, &manifest));
    AUTO_FREE char *path = xasprintf("%s/" MANIFEST, folder);
    if (!system_write_file(path, DEFFILEMODE, buffer_text(&manifest), manifest.size))
        return error_from_errno("cannot list its files");
    return NULL;
}

static struct error *check_entry(const char *entry, void *listed)
{
    if (intern_find(listed, entry, strlen(entry)))
        return NULL;
    return error_create("it holds '%s', which no export put there; choose another folder with -o",
                        entry);
}

static struct error *check_folder(const struct destination *destination)
{
    AUTO_FREE char *path = xasprintf("%s/" MANIFEST, destination->path);
    AUTO_BUFFER struct buffer manifest = {0};
    CLEANUP(intern_deinit) struct intern listed = {0};
    if (system_read_regular_file(path, LARGEST_MANIFEST, &manifest))
        for (char *rest = buffer_text(&manifest), *line; (line = strsep(&rest, "\n"));)
            intern_add(&listed, line, strlen(line), NULL);
    return error_wrap(visit_entries(destination->path, check_entry, &listed), "cannot replace %s",
                      destination->name);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_working_folder(const struct stat *status)
{
    struct stat here;
    return stat(".", &here) == 0 && is_same_file(&here, status);
}

/* As /dev/stdout is. To replace the file behind it would lose what was there before a `>>`. */
static bool is_standard_output(const struct stat *status)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && is_same_file(&output, status);
}

static struct error *check_existing(struct destination *destination, const struct stat *status)
{
    const char *name = destination->name;
    if (S_ISDIR(status->st_mode) != destination->is_folder)
        return error_create("cannot write %s: %s", name,
                            strerror(destination->is_folder ? ENOTDIR : EISDIR));
    if (is_working_folder(status))
        return error_create("cannot replace the working directory; name a new folder with -o");
    if (access(destination->path, W_OK) != 0)
        return error_from_errno("cannot write %s", name);
    destination->exists = true;
    destination->mode = status->st_mode & (destination->is_folder ? ALLPERMS : ACCESSPERMS);
    return destination->is_folder ? check_folder(destination) : NULL;
}

struct error *destination_init(struct destination *destination, const char *name, bool is_folder)
{
    *destination = (struct destination){.name = name, .is_folder = is_folder};
    struct stat status;
    bool exists = stat(name, &status) == 0;
    destination->is_stream = strcmp(name, "-") == 0 || (exists && is_standard_output(&status));
    if (destination->is_stream)
        return NULL;
    destination->is_stream = exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    char *resolved = destination->is_stream ? NULL : realpath(name, NULL);
    destination->path = resolved ? resolved : xstrdup(name);
    return exists && !destination->is_stream ? check_existing(destination, &status) : NULL;
}

void destination_deinit(struct destination *destination)
{
    free(destination->path);
}

struct error *destination_begin(const struct destination *destination, const char *scratch,
                                char **draft)
{
    *draft = xasprintf("%s/draft", scratch);
    if (destination->is_folder && mkdir(*draft, ACCESSPERMS) != 0 && errno != EEXIST)
        return error_from_errno("cannot write %s", destination->name);
    return NULL;
}

/* NFS and Lustre cannot exchange two names, and take two steps. */
static bool swap_folders(const char *draft, const char *path)
{
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_EXCHANGE) == 0)
        return true;
    AUTO_FREE char *aside = xasprintf("%s-replaced", draft);
    if (rename(path, aside) != 0)
        return false;
    if (rename(draft, path) == 0)
        return true;
    int cause = errno;
    rename(aside, path);
    errno = cause;
    return false;
}

struct error *destination_replace(const struct destination *destination, const char *draft)
{
    bool swaps = destination->is_folder && destination->exists;
    if (destination->is_folder)
        TRY(error_wrap(write_manifest(draft), "cannot write %s", destination->name));
    /* Again, since an export can take minutes. */
    if (swaps)
        TRY(check_folder(destination));
    if ((destination->exists && chmod(draft, destination->mode) != 0) ||
        !(swaps ? swap_folders(draft, destination->path) : rename(draft, destination->path) == 0))
        return error_from_errno("cannot write %s", destination->name);
    return NULL;
}
