/* Walks stacks and compares them with glibc's backtrace(). All state is per thread. */
#pragma once

#include "agent/stack/unwind.h"

typedef void visitor(void);
/* Calls the visitor from inside frames of some kind. */
typedef void shape(visitor *visit);

struct observations {
    struct unwinder *unwinder;
    /* Of the latest walk. */
    struct native_stack stack;
    unsigned walks, truncated;
    /* Walks that differ from backtrace(), or have a frame in no defined module. */
    unsigned wrong;
};

extern _Thread_local struct observations observed;

/* Visitors. The first is for stacks on which backtrace() would crash. */
void walk(void);
void walk_and_compare(void);

/* Destroys the thread's unwinder too. */
void forget_observations(void);

/* Asserts that there were this many walks, all whole and right, and forgets them. */
void assert_whole_walks(unsigned count);

/* From LIBRARY_FOLDER/libNAME.so. */
void *open_library(const char *name);
shape *find_shape(void *library, const char *name);
