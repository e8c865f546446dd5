/* Where to look for CUPTI, and in what order. It loads nothing and needs libc only. */
#pragma once

#include <stdbool.h>

enum cupti_origin {
    /* Named by --cupti. */
    CUPTI_FROM_OPTION,
    /* The process has it loaded. A second copy beside it would be a second CUPTI. */
    CUPTI_FROM_PROCESS,
    /* From NVIDIA's Python packages. A framework that is imported later expects this copy. */
    CUPTI_FROM_WHEEL,
    CUPTI_FROM_TOOLKIT,
    /* A bare name, for the loader to find. It may not exist. */
    CUPTI_FROM_LOADER,
};

struct cupti_candidate {
    /* For dlopen(). Valid during the visit. */
    const char *path;
    enum cupti_origin origin;
    /* The CUDA release in its file name, or 0. */
    int major;
};

/* Returns true to end the search. */
typedef bool cupti_visitor(const struct cupti_candidate *candidate, void *context);

/*
 * Visits each candidate once, in the order of enum cupti_origin and the newer release first. When
 * `option` is not NULL it is the only one. Returns whether a visit ended the search.
 */
bool cupti_search(const char *option, cupti_visitor *visit, void *context);

/* `driver_version` is cuDriverGetVersion()'s, or 0 when it is not known. */
static inline bool cupti_is_too_new(int major, int driver_version)
{
    return driver_version > 0 && major > driver_version / 1000;
}

/*
 * The CUDA release of a cuptiGetVersion() value; 11 stands for all before 12. Whatever its header
 * lists, 12.1 gives 18 as 11.8 does, so there the release in the file's name decides.
 */
static inline int cupti_major_of(unsigned version, int named_major)
{
    if (version >= 130000)
        return (int)(version / 10000);
    return version > 18 || (version == 18 && named_major != 11) ? 12 : 11;
}
