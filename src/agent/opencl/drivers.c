#include "agent/opencl/drivers.h"

#include <dirent.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIST_VARIABLE "OCL_ICD_FILENAMES"

static void visit_listed(const char *list, opencl_driver_visitor *visit)
{
    char path[PATH_MAX];
    while (list && *list) {
        size_t length = strcspn(list, ":");
        if (length && snprintf(path, sizeof(path), "%.*s", (int)length, list) < PATH_MAX)
            visit(path);
        list += length + (list[length] == ':');
    }
}

/*
 * NVIDIA's loader splits the variable in place, so getenv() gives only the first name. The others
 * follow it in the process's first environment, as entries with no `=`.
 */
static void visit_split_off(const char *first, opencl_driver_visitor *visit)
{
    static const char prefix[] = LIST_VARIABLE "=";
    FILE *file = first ? fopen("/proc/self/environ", "re") : NULL;
    if (!file)
        return;
    char *entry = NULL;
    size_t room = 0;
    bool is_in_list = false;
    while (getdelim(&entry, &room, '\0', file) > 0) {
        if (strchr(entry, '='))
            is_in_list = strncmp(entry, prefix, strlen(prefix)) == 0 &&
                         strcmp(entry + strlen(prefix), first) == 0;
        else if (is_in_list)
            visit_listed(entry, visit);
    }
    free(entry);
    fclose(file);
}

/* An .icd file holds a driver's name on its first line. */
static void visit_registered(const char *folder, const char *name, opencl_driver_visitor *visit)
{
    char path[PATH_MAX];
    const char *suffix = strrchr(name, '.');
    if (!suffix || strcmp(suffix, ".icd") != 0 ||
        snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
        return;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    bool has_line = fgets(path, sizeof(path), file);
    fclose(file);
    if (has_line) {
        path[strcspn(path, "\n")] = '\0';
        visit(path);
    }
}

struct loader {
    const void *code;
    const char *folder;
};

static const char *folder_named_in(const char *data, size_t size)
{
    static const char ending[] = "/OpenCL/vendors";
    const char *found = memmem(data, size, ending, strlen(ending));
    if (!found || !memchr(found, '\0', size - (size_t)(found - data)))
        return NULL;
    while (found > data && found[-1])
        found--;
    return strchr(found, '/');
}

static int search_loader(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct loader *loader = data;
    bool is_loader = false;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < end; part++) {
        uintptr_t offset = (uintptr_t)loader->code - object->dlpi_addr - part->p_vaddr;
        is_loader |= part->p_type == PT_LOAD && offset < part->p_memsz;
    }
    for (const ElfW(Phdr) *part = object->dlpi_phdr; is_loader && !loader->folder && part < end;
         part++) {
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R)
            loader->folder =
                folder_named_in((const char *)(object->dlpi_addr + part->p_vaddr), part->p_filesz);
    }
    return is_loader;
}

/*
 * A loader's default folder is compiled into it, and conda's lies in its own prefix. Opening the
 * drivers of another folder would miss the program's, and load libraries that it never wanted.
 */
static const char *vendors_folder(const void *loader_code)
{
    struct loader loader = {loader_code, secure_getenv("OCL_ICD_VENDORS")};
    if (!loader.folder)
        dl_iterate_phdr(search_loader, &loader);
    return loader.folder ? loader.folder : "/etc/OpenCL/vendors";
}

void opencl_visit_drivers(const void *loader_code, opencl_driver_visitor *visit)
{
    const char *list = secure_getenv(LIST_VARIABLE);
    visit_listed(list, visit);
    visit_split_off(list, visit);

    const char *path = vendors_folder(loader_code);
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        visit_registered(path, entry->d_name, visit);
    closedir(folder);
}
