/*
 * The cubin comes from a trace, which may be anyone's. So nothing of it reaches the command line
 * but numbers, there is no shell and no temporary file, and the child's time and output are
 * bounded.
 */
#include "symbols/sass.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/prefix.h"
#include "base/progress.h"
#include "base/system.h"
#include "symbols/cubin_elf.h"

#define SECTION_DIRECTIVE ".section\t"

enum {
    PATIENCE_S = 120,
    LARGEST_OUTPUT = 1 << 30,
    READ_SIZE = 1 << 16,
};

char *sass_find_disassembler(void)
{
    const char *path = system_variable("PATH"), *toolkit = system_variable("CUDA_HOME");
    toolkit = toolkit ? toolkit : system_variable("CUDA_PATH");
    AUTO_FREE char *folders =
        xasprintf("%s:%s/bin", path ? path : "", toolkit ? toolkit : "/usr/local/cuda");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        char *program = xasprintf("%s/nvdisasm", folder);
        if (folder[0] == '/' && access(program, X_OK) == 0)
            return program;
        free(program);
    }
    return NULL;
}

/* The child reads `input` as its standard input, and writes to `output`. Returns an errno. */
static int spawn(const char *program, const char *symbols, int input, int output, pid_t *child)
{
    const char *arguments[] = {program, "--print-code", "--cuda-function-index",
                               symbols, "/dev/stdin",   NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int code = posix_spawn(child, program, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* False if the end did not come in time. */
static bool read_to_end(int descriptor, struct buffer *text)
{
    uint64_t deadline = clock_now() + PATIENCE_S * NS_PER_S;
    for (uint64_t now; (now = clock_now()) < deadline && text->size < LARGEST_OUTPUT;) {
        struct pollfd readable = {.fd = descriptor, .events = POLLIN};
        if (poll(&readable, 1, (int)((deadline - now) / NS_PER_MS) + 1) <= 0)
            continue;
        ssize_t size =
            TEMP_FAILURE_RETRY(read(descriptor, buffer_reserve(text, READ_SIZE), READ_SIZE));
        if (size <= 0)
            return size == 0;
        text->size += (size_t)size;
    }
    return false;
}

static struct error *collect(const char *program, pid_t child, int output, struct buffer *listing)
{
    PROGRESS_TASK("disassembling");
    bool has_ended = read_to_end(output, listing);
    if (!has_ended)
        kill(child, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (!has_ended)
        return error_create("%s did not finish in %d s", program, PATIENCE_S);
    return status ? error_create("%s failed; it may be older than the cubin", program) : NULL;
}

static void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static struct error *run(const char *program, struct cursor image, const char *symbols,
                         struct buffer *listing)
{
    CLEANUP(close_descriptor) int input = memfd_create("cubin", MFD_CLOEXEC);
    int ends[2];
    if (input < 0 ||
        write(input, image.position, cursor_left(&image)) != image.end - image.position ||
        pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno("cannot run %s", program);
    CLEANUP(close_descriptor) int output = ends[0];
    pid_t child;
    int code = spawn(program, symbols, input, ends[1], &child);
    close(ends[1]);
    errno = code;
    return code ? error_from_errno("cannot run %s", program)
                : collect(program, child, output, listing);
}

/* Maps addresses to texts within `listing`, in which an instruction's offset is a comment. */
static void index_listing(const struct cubin_elf *elf, char *listing, struct map *texts)
{
    uint32_t section = 0;
    for (char *line; (line = strsep(&listing, "\n"));) {
        line += strspn(line, " \t");
        if (has_prefix(line, SECTION_DIRECTIVE)) {
            line[strcspn(line, ",")] = '\0';
            section = cubin_elf_find_section(elf, line + strlen(SECTION_DIRECTIVE));
        } else if (has_prefix(line, "/*")) {
            char *text;
            uint32_t offset = (uint32_t)strtoul(line + 2, &text, 16);
            text += strspn(text, "*/ \t");
            map_put(texts, cubin_address(section, offset), map_value_of(text));
        }
    }
}

/* Without the semicolon and the padding. */
static char *tidy(const char *text)
{
    struct buffer tidied = {0};
    for (; *text && *text != ';'; text++) {
        if (*text != ' ' || !strchr(" ;", text[1]))
            buffer_append_byte(&tidied, (uint8_t)*text);
    }
    return buffer_release(&tidied);
}

/* Gives each instruction its address, or 0, and lists the numbers of their symbols. */
static void locate(const struct cubin_elf *elf, const struct sass_instruction *instructions,
                   size_t count, uint64_t *addresses, struct buffer *symbols)
{
    CLEANUP(intern_deinit) struct intern names = {0};
    for (size_t i = 0; i < count; i++)
        addresses[i] =
            intern_add(&names, instructions[i].function, strlen(instructions[i].function), NULL);

    AUTO_FREE uint64_t *starts = xcalloc(names.count + 1, sizeof(*starts));
    for (size_t i = 0; i < elf->symbols.count; i++) {
        const struct cubin_symbol *symbol = &elf->symbols.items[i];
        uint32_t id = intern_find(&names, symbol->name, strlen(symbol->name));
        if (id && symbol->is_function) {
            starts[id] = symbol->address;
            buffer_printf(symbols, "%s%zu", symbols->size ? "," : "", i);
        }
    }
    for (size_t i = 0; i < count; i++)
        addresses[i] = starts[addresses[i]] ? starts[addresses[i]] + instructions[i].offset : 0;
}

struct error *sass_disassemble(const char *disassembler, const void *image, size_t size,
                               struct sass_instruction *instructions, size_t count)
{
    CLEANUP(cubin_elf_deinit) struct cubin_elf elf = {0};
    TRY(error_wrap(cubin_elf_init(&elf, image, size), "the cubin cannot be read"));
    AUTO_FREE uint64_t *addresses = xcalloc(count, sizeof(*addresses));
    AUTO_BUFFER struct buffer symbols = {0};
    locate(&elf, instructions, count, addresses, &symbols);
    if (!symbols.size)
        return error_create("the cubin does not hold the function");

    AUTO_BUFFER struct buffer listing = {0};
    TRY(run(disassembler, elf.image, buffer_text(&symbols), &listing));
    CLEANUP(map_deinit) struct map texts = {0};
    index_listing(&elf, buffer_text(&listing), &texts);
    for (size_t i = 0; i < count; i++) {
        const char *text = addresses[i] ? map_pointer_of(map_get(&texts, addresses[i])) : NULL;
        instructions[i].text = text ? tidy(text) : NULL;
    }
    return NULL;
}
