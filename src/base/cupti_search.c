#include "base/cupti_search.h"

#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/macros.h"

#define LIBRARY_STEM "libcupti.so."

static const int majors[] = {13, 12};
static const char *const wheel_folders[] = {"nvidia/cu13/lib", "nvidia/cuda_cupti/lib"};
static const char *const toolkit_folders[] = {"extras/CUPTI/lib64", "lib64", "lib"};

struct search {
    cupti_visitor *visit;
    void *context;
    /* Links lead to one file by many paths. */
    struct {
        dev_t device;
        ino_t inode;
    } seen[32];
    size_t seen_count;
};

static int major_in_name(const char *path)
{
    const char *stem = strstr(path, LIBRARY_STEM);
    long major = stem ? strtol(stem + strlen(LIBRARY_STEM), NULL, 10) : 0;
    /* The file behind the link is named by year. */
    return major < 100 ? (int)major : 0;
}

static bool offer(struct search *search, const char *path, enum cupti_origin origin)
{
    struct cupti_candidate candidate = {path, origin, major_in_name(path)};
    return search->visit(&candidate, search->context);
}

static bool offer_file(struct search *search, const char *path, enum cupti_origin origin)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    for (size_t i = 0; i < search->seen_count; i++)
        if (search->seen[i].device == file.st_dev && search->seen[i].inode == file.st_ino)
            return false;
    if (search->seen_count < ARRAY_LENGTH(search->seen)) {
        search->seen[search->seen_count].device = file.st_dev;
        search->seen[search->seen_count++].inode = file.st_ino;
    }
    return offer(search, path, origin);
}

static bool offer_folders(struct search *search, const char *root, const char *const *folders,
                          size_t count, enum cupti_origin origin)
{
    for (size_t m = 0; m < ARRAY_LENGTH(majors); m++) {
        for (size_t f = 0; f < count; f++) {
            char path[PATH_MAX];
            int length = snprintf(path, sizeof(path), "%s/%s/" LIBRARY_STEM "%d", root, folders[f],
                                  majors[m]);
            if (length < (int)sizeof(path) && offer_file(search, path, origin))
                return true;
        }
    }
    return false;
}

static bool offer_wheels(struct search *search, const char *packages)
{
    return offer_folders(search, packages, wheel_folders, ARRAY_LENGTH(wheel_folders),
                         CUPTI_FROM_WHEEL);
}

static bool offer_toolkit(struct search *search, const char *root)
{
    return root && *root &&
           offer_folders(search, root, toolkit_folders, ARRAY_LENGTH(toolkit_folders),
                         CUPTI_FROM_TOOLKIT);
}

/* Tries the folders that match, the last by name first. */
static bool offer_matches(struct search *search, const char *pattern,
                          bool (*offer_root)(struct search *, const char *))
{
    glob_t matches = {0};
    bool ended = false;
    if (glob(pattern, 0, NULL, &matches) == 0)
        for (size_t i = matches.gl_pathc; i > 0 && !ended; i--)
            ended = offer_root(search, matches.gl_pathv[i - 1]);
    globfree(&matches);
    return ended;
}

struct loaded_object {
    const char *part;
    char path[PATH_MAX];
};

static int match_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct loaded_object *object = context;
    if (!strstr(info->dlpi_name, object->part))
        return 0;
    return snprintf(object->path, sizeof(object->path), "%s", info->dlpi_name) < PATH_MAX;
}

/* The path is copied out because a visitor may not call dlopen() under the loader's lock. */
static bool find_loaded(const char *part, struct loaded_object *object)
{
    object->part = part;
    return dl_iterate_phdr(match_object, object) != 0;
}

static bool search_process(struct search *search)
{
    for (size_t m = 0; m < ARRAY_LENGTH(majors); m++) {
        char name[32];
        snprintf(name, sizeof(name), "/" LIBRARY_STEM "%d", majors[m]);
        struct loaded_object object;
        if (find_loaded(name, &object) && offer_file(search, object.path, CUPTI_FROM_PROCESS))
            return true;
    }
    return false;
}

static bool search_wheels(struct search *search)
{
    /* Any extension module shows where the interpreter keeps its packages. */
    static const char *const markers[] = {"/site-packages/", "/dist-packages/"};
    for (size_t i = 0; i < ARRAY_LENGTH(markers); i++) {
        struct loaded_object object;
        if (!find_loaded(markers[i], &object))
            continue;
        strstr(object.path, markers[i])[strlen(markers[i]) - 1] = '\0';
        if (offer_wheels(search, object.path))
            return true;
    }

    static const char *const variables[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++) {
        const char *root = getenv(variables[i]);
        if (!root || !*root)
            continue;
        char pattern[PATH_MAX];
        snprintf(pattern, sizeof(pattern), "%s/lib/python3*/site-packages", root);
        if (offer_matches(search, pattern, offer_wheels))
            return true;
    }
    return false;
}

static bool search_toolkits(struct search *search)
{
    return offer_toolkit(search, getenv("CUDA_HOME")) ||
           offer_toolkit(search, getenv("CUDA_PATH")) ||
           offer_toolkit(search, getenv("CONDA_PREFIX")) ||
           offer_toolkit(search, "/usr/local/cuda") ||
           offer_matches(search, "/usr/local/cuda-*", offer_toolkit) ||
           offer_matches(search, "/usr/local/cuda*/targets/*", offer_toolkit);
}

static bool search_loader(struct search *search)
{
    for (size_t m = 0; m < ARRAY_LENGTH(majors); m++) {
        char name[32];
        snprintf(name, sizeof(name), LIBRARY_STEM "%d", majors[m]);
        if (offer(search, name, CUPTI_FROM_LOADER))
            return true;
    }
    return false;
}

bool cupti_search(const char *option, cupti_visitor *visit, void *context)
{
    struct search search = {.visit = visit, .context = context};
    if (option)
        return offer(&search, option, CUPTI_FROM_OPTION);
    return search_process(&search) || search_wheels(&search) || search_toolkits(&search) ||
           search_loader(&search);
}
