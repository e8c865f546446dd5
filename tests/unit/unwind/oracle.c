#include "unit/unwind/oracle.h"

#include <dlfcn.h>
#include <execinfo.h>

#include "base/alloc.h"
#include "unit/unit.h"
#include "unit/unwind/doubles.h"

_Thread_local struct observations observed;

void walk(void)
{
    if (!observed.unwinder)
        observed.unwinder = unwinder_create();
    unwinder_walk(observed.unwinder, &observed.stack);
    observed.walks++;
    observed.truncated += observed.stack.truncated;
}

/* The two walks begin in different places, so they are compared from a frame that both have. */
static bool agrees_from(void *first, void *const *expected, size_t expected_count)
{
    const struct native_stack *stack = &observed.stack;
    size_t ours = 0, theirs = 0;
    while (ours < stack->count && stack->frames[ours] != (uintptr_t)first)
        ours++;
    while (theirs < expected_count && expected[theirs] != first)
        theirs++;
    if (ours == stack->count)
        return false;
    for (; ours < stack->count && theirs < expected_count; ours++, theirs++) {
        uint64_t address = stack->frames[ours] & ~WIRE_FRAME_EXACT;
        if (address != (uintptr_t)expected[theirs] || !defined_module_at(address).path)
            return false;
    }
    return ours == stack->count && (theirs == expected_count || ours == WIRE_MAX_NATIVE_FRAMES);
}

__attribute__((noinline)) void walk_and_compare(void)
{
    static _Thread_local void *expected[WIRE_MAX_NATIVE_FRAMES + 8];
    walk();
    int count = backtrace(expected, ARRAY_LENGTH(expected));
    observed.wrong += !agrees_from(__builtin_return_address(0), expected, (size_t)count);
}

void forget_observations(void)
{
    unwinder_destroy(observed.unwinder);
    observed = (struct observations){0};
}

void assert_whole_walks(unsigned count)
{
    struct observations seen = observed;
    forget_observations();
    assert_int_equal(seen.walks, count);
    assert_int_equal(seen.wrong, 0);
    assert_int_equal(seen.truncated, 0);
}

void *open_library(const char *name)
{
    AUTO_FREE char *path = xasprintf(LIBRARY_FOLDER "/lib%s.so", name);
    void *library = dlopen(path, RTLD_LAZY);
    assert_non_null(library);
    return library;
}

shape *find_shape(void *library, const char *name)
{
    shape *found = dlsym(library, name);
    assert_non_null(found);
    return found;
}
