/*
 * libFuzzer's entry points. With no FUZZ_SECONDS, a target makes a short run from its seeds with a
 * fixed random seed. With it, the target runs that long and keeps its corpus in NAME.corpus.
 */
#include "fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "base/system.h"

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    OPEN_FOLDERS = 8,
};

/* libFuzzer's paths are relative to `start`. `scratch` holds `seeds` and `work`. */
static char *start, *scratch, *seeds, *work;
static ARRAY(char *) arguments;

void fuzz_require(bool condition, const char *text)
{
    if (condition)
        return;
    /* Standard error is closed. */
    __sanitizer_report_error_summary(xasprintf("this does not hold: %s", text));
    abort();
}

void fuzz_require_ok(struct error *error)
{
    fuzz_require(!error, error ? error->message : "");
}

void fuzz_require_json(const void *text, size_t size)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    FUZZ_REQUIRE(yajl_parse(parser, text, size) == yajl_status_ok);
    FUZZ_REQUIRE(yajl_complete_parse(parser) == yajl_status_ok);
    yajl_free(parser);
}

void fuzz_require_printable(const void *text, size_t size)
{
    /* One search for each, since instrumented code would take longer than the command did. */
    for (int byte = 0; byte < ' ' && size; byte++)
        FUZZ_REQUIRE(byte == '\n' || !memchr(text, byte, size));
}

void fuzz_write_file(const char *path, const void *data, size_t size)
{
    AUTO_FREE char *folder = xstrdup(path);
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(folder, S_IRWXU);
    }
    unlink(path);
    FUZZ_REQUIRE(system_write_file(path, S_IRUSR | S_IWUSR, data, size));
}

struct cursor fuzz_take_copy(struct cursor *input, size_t size)
{
    size = MIN_OF(size, cursor_left(input));
    return cursor_over(size ? memcpy(xmalloc(size), cursor_take(input, size), size) : NULL, size);
}

void fuzz_free_copy(struct cursor *copy)
{
    free((void *)copy->position);
}

void fuzz_add_seed(const void *data, size_t size)
{
    static unsigned count;
    AUTO_FREE char *path = xasprintf("%s/%04u", seeds, count++);
    fuzz_write_file(path, data, size);
}

glob_t fuzz_fixtures(const char *pattern)
{
    const char *folder = system_variable("FUZZ_FIXTURES");
    AUTO_FREE char *whole = xasprintf("%s/%s", folder ? folder : FIXTURES, pattern);
    glob_t found;
    fuzz_require(glob(whole, 0, NULL, &found) == 0, whole);
    return found;
}

static int remove_below(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level ? remove(path) : 0;
}

static void empty_folder(const char *folder)
{
    FUZZ_REQUIRE(nftw(folder, remove_below, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_scratch(void)
{
    empty_folder(scratch);
    rmdir(scratch);
}

static void make_scratch(void)
{
    /* On a disk, a target that replaces files waits for each. */
    const char *folder = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : P_tmpdir;
    start = get_current_dir_name();
    scratch = xasprintf("%s/kernpath-fuzz-XXXXXX", folder);
    FUZZ_REQUIRE(start && mkdtemp(scratch));
    seeds = xasprintf("%s/seeds", scratch);
    work = xasprintf("%s/work", scratch);
    FUZZ_REQUIRE(mkdir(seeds, S_IRWXU) == 0 && mkdir(work, S_IRWXU) == 0);
    atexit(remove_scratch);
}

static void enter_work(void)
{
    FUZZ_REQUIRE(chdir(work) == 0);
}

static void leave_work(void)
{
    FUZZ_REQUIRE(chdir(start) == 0);
    struct stat status;
    /* Most targets write nothing, and a walk would take most of their time. */
    static struct timespec emptied;
    if (stat(work, &status) == 0 && memcmp(&status.st_mtim, &emptied, sizeof(emptied)) == 0)
        return;
    empty_folder(work);
    FUZZ_REQUIRE(utimensat(AT_FDCWD, work, (struct timespec[]){emptied, emptied}, 0) == 0);
}

static void add_run_arguments(const char *name)
{
    const char *seconds = system_variable("FUZZ_SECONDS");
    if (seconds) {
        char *corpus = xasprintf("%s/%s.corpus", start, name);
        mkdir(corpus, S_IRWXU);
        ARRAY_PUSH(&arguments, xasprintf("-max_total_time=%s", seconds));
        ARRAY_PUSH(&arguments, corpus);
    } else {
        ARRAY_PUSH(&arguments, "-seed=1");
        ARRAY_PUSH(&arguments, xasprintf("-runs=%u", fuzz_target.short_run_inputs));
    }
    ARRAY_PUSH(&arguments, seeds);
}

/* The user's arguments come last, and so win. */
int LLVMFuzzerInitialize(int *count, char ***words)
{
    static char *const limits[] = {"-rss_limit_mb=2048", "-malloc_limit_mb=512", "-timeout=60",
                                   "-len_control=0",     "-close_fd_mask=3",     "-reload=0"};
    make_scratch();
    enter_work();
    fuzz_target.add_seeds();
    leave_work();

    const char *name = program_invocation_short_name;
    ARRAY_PUSH(&arguments, (*words)[0]);
    for (size_t i = 0; i < ARRAY_LENGTH(limits); i++)
        ARRAY_PUSH(&arguments, limits[i]);
    ARRAY_PUSH(&arguments, xasprintf("-max_len=%u", fuzz_target.largest_input));
    ARRAY_PUSH(&arguments, xasprintf("-artifact_prefix=%s/%s.", start, name));
    bool has_inputs = false;
    for (int i = 1; i < *count; i++)
        has_inputs |= (*words)[i][0] != '-';
    if (!has_inputs)
        add_run_arguments(name);
    for (int i = 1; i <= *count; i++)
        ARRAY_PUSH(&arguments, (*words)[i]);
    *count = (int)arguments.count - 1;
    *words = arguments.items;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enter_work();
    fuzz_target.run(cursor_over(data, size));
    leave_work();
    return 0;
}
