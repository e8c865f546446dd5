#include "cli/subscribers.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/hooks.h"
#include "base/system.h"
#include "base/xpti.h"
#include "cli/message.h"
#include "symbols/elf_file.h"

/* What a library's dynamic section and symbols say. */
struct linkage {
    bool has_init, has_finish, calls_dispatcher, needs_dispatcher;
};

static void read_symbols(Elf *elf, Elf_Data *data, size_t names, struct linkage *linkage)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, names, symbol.st_name);
        if (!name)
            continue;
        if (symbol.st_shndx == SHN_UNDEF) {
            linkage->calls_dispatcher |= strcmp(name, "xptiRegisterCallback") == 0;
        } else {
            linkage->has_init |= strcmp(name, "xptiTraceInit") == 0;
            linkage->has_finish |= strcmp(name, "xptiTraceFinish") == 0;
        }
    }
}

static void read_needs(Elf *elf, Elf_Data *data, size_t names, struct linkage *linkage)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, names, entry.d_un.d_val) : NULL;
        linkage->needs_dispatcher |= name && strcmp(name, XPTI_DISPATCHER_FILE_NAME) == 0;
    }
}

static struct linkage read_linkage(Elf *elf)
{
    struct linkage linkage = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_type == SHT_DYNSYM)
            read_symbols(elf, elf_getdata(section, NULL), header.sh_link, &linkage);
        else if (header.sh_type == SHT_DYNAMIC)
            read_needs(elf, elf_getdata(section, NULL), header.sh_link, &linkage);
    }
    return linkage;
}

/* EM_NONE for what is no shared library. */
static GElf_Half machine_of_library(Elf *elf)
{
    GElf_Ehdr header;
    return elf && gelf_getehdr(elf, &header) && header.e_type == ET_DYN ? header.e_machine
                                                                        : EM_NONE;
}

static struct error *check(const char *path, const char *agent)
{
    if (access(path, R_OK) != 0)
        return error_from_errno("cannot use the subscriber %s", path);
    Elf *elf = elf_file_open(path, NULL, 0), *ours = elf_file_open(agent, NULL, 0);
    GElf_Half machine = machine_of_library(elf), our_machine = machine_of_library(ours);
    struct linkage linkage = elf ? read_linkage(elf) : (struct linkage){0};
    elf_end(elf);
    elf_end(ours);

    if (machine == EM_NONE)
        return error_create("the subscriber %s is no shared library; build it with -shared -fPIC",
                            path);
    if (machine != our_machine)
        return error_create("the subscriber %s was built for another kind of processor", path);
    if (!linkage.has_init || !linkage.has_finish)
        return error_create("the subscriber %s does not export %s; define it as "
                            "<kernpath/subscriber.h> declares it",
                            path, linkage.has_init ? "xptiTraceFinish" : "xptiTraceInit");
    if (linkage.calls_dispatcher && !linkage.needs_dispatcher)
        message_print("warning: %s would stop a SYCL program, whose dispatcher it cannot reach; "
                      "link it with -lxptifw",
                      path);
    return NULL;
}

/* A bare name is a file here, or else on the library path. */
static char *locate(const char *name)
{
    const char *folders = system_variable("LD_LIBRARY_PATH");
    bool is_elsewhere = folders && !strchr(name, '/') && access(name, F_OK) != 0;
    AUTO_FREE char *copy = is_elsewhere ? xstrdup(folders) : NULL;
    for (char *rest = copy; rest;) {
        char *path = xasprintf("%s/%s", strsep(&rest, ":"), name);
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return xstrdup(name);
}

static void append_once(struct buffer *list, const char *path)
{
    AUTO_FREE char *fenced = xasprintf(",%s,", buffer_text(list));
    AUTO_FREE char *wanted = xasprintf(",%s,", path);
    if (!strstr(fenced, wanted))
        buffer_append_item(list, ",", path);
}

/* Links are left alone: a library's $ORIGIN is the folder of the name that was given. */
static struct error *append_checked(struct buffer *list, const char *name, const char *agent)
{
    AUTO_FREE char *path = locate(name);
    TRY(check(path, agent));
    AUTO_FREE char *absolute = system_absolute_path(path);
    if (strchr(absolute, ','))
        return error_create("XPTI cannot take %s; move it to a path with no comma", absolute);
    append_once(list, absolute);
    return NULL;
}

struct error *subscribers_resolve(const char *list, const char *agent, char **resolved)
{
    AUTO_BUFFER struct buffer paths = {0};
    AUTO_FREE char *copy = list ? xstrdup(list) : NULL;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        if (*name && strcmp(basename(name), AGENT_FILE_NAME) != 0)
            TRY(append_checked(&paths, name, agent));
    }
    *resolved = paths.size ? buffer_release(&paths) : NULL;
    return NULL;
}

char *subscribers_join(const char *agent, const char *first, const char *second)
{
    struct buffer list = {0};
    AUTO_FREE char *all = xasprintf("%s,%s,%s", agent, first ? first : "", second ? second : "");
    for (char *rest = all, *path; (path = strsep(&rest, ","));) {
        if (*path)
            append_once(&list, path);
    }
    return buffer_release(&list);
}
