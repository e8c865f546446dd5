/* A file for `kernpath import`, which tells the format by the content. ../imports has the seeds. */
#include "fuzz.h"

#include <sys/stat.h>

#include "base/hash.h"
#include "base/system.h"
#include "import/import.h"

static void ignore(const char *path, const char *message)
{
    (void)path;
    (void)message;
}

static void run(struct cursor input)
{
    fuzz_write_file("input.json", input.position, cursor_left(&input));
    mkdir("t", S_IRWXU);
    struct error *error =
        import_file("input.json", &(struct import_target){"t", "run", false, ignore});
    if (!error)
        fuzz_show_trace("t", (uint32_t)hash_bytes(input.position, cursor_left(&input)));
    error_destroy(error);
}

static void add_seeds(void)
{
    glob_t files = fuzz_fixtures("../fuzz/imports/*");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        AUTO_BUFFER struct buffer seed = {0};
        FUZZ_REQUIRE(system_read_file(files.gl_pathv[i], &seed));
        fuzz_add_seed(seed.data, seed.size);
    }
    globfree(&files);
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 2000,
                                        .largest_input = 16 * 1024};
