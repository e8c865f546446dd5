/* Stacks that are small, foreign or damaged. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "unit/unit.h"
#include "unit/unwind/oracle.h"

enum {
    PAGE = 4096,
    STACK_SIZE = 64 * PAGE,
};

static void *map_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    return pages;
}

static void walk_in_realigned_frames(void)
{
    find_shape(open_library("unwind_optimized"), "realigned_with_alloca")(walk_and_compare);
}

static void run_in_fiber(visitor *function, void *stack)
{
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    fiber.uc_link = &back;
    makecontext(&fiber, function, 0);
    swapcontext(&back, &fiber);
}

TEST(fibers_are_walked_to_their_start)
{
    for (int i = 0; i < 3; i++) {
        void *stack = map_pages(STACK_SIZE);
        run_in_fiber(walk_in_realigned_frames, stack);
        munmap(stack, STACK_SIZE);
        walk_in_realigned_frames();
        assert_false(observed.stack.truncated);
    }
    assert_int_equal(observed.walks, 6);
    assert_int_equal(observed.wrong, 0);
    forget_observations();
}

TEST(a_walk_ends_at_a_function_without_unwind_information)
{
    shape *undescribed = find_shape(open_library("unwind_assembly"), "undescribed");
    undescribed(walk_and_compare);
    assert_true(observed.stack.truncated);
    assert_in_range(observed.stack.frames[observed.stack.count - 1] - (uintptr_t)undescribed, 1, 4);
    assert_int_equal(observed.wrong, 0);
    forget_observations();
}

TEST(a_walk_ends_before_generated_code)
{
    void *code = map_pages(PAGE);
    memcpy(code, find_shape(open_library("unwind_assembly"), "undescribed"), 5);
    assert_int_equal(mprotect(code, PAGE, PROT_READ | PROT_EXEC), 0);
    for (int i = 0; i < 2; i++) {
        ((shape *)code)(walk);
        assert_true(observed.stack.truncated);
        assert_int_equal(observed.stack.count, 1);
    }
    munmap(code, PAGE);
    forget_observations();
}

static void walk_with_frame_pointer(uint64_t value)
{
    static void (*with_frame_pointer)(visitor *, uint64_t);
    if (!with_frame_pointer)
        with_frame_pointer = dlsym(open_library("unwind_assembly"), "with_frame_pointer");
    with_frame_pointer(walk, value);
}

TEST(wild_frame_pointers_end_the_walk)
{
    char *pages = map_pages(3 * PAGE);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    uint64_t guard = (uintptr_t)pages + PAGE;
    const uint64_t values[] = {
        0, 1, -UINT64_C(8), -UINT64_C(12), INT64_MAX, guard, guard - 12, guard + PAGE - 12,
    };
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        walk_with_frame_pointer(values[i]);
        assert_true(observed.stack.truncated);
        assert_int_equal(observed.stack.count, 2);
    }

    walk_with_frame_pointer((uintptr_t)pages);
    munmap(pages, 3 * PAGE);
    walk_with_frame_pointer((uintptr_t)pages);
    assert_int_equal(observed.stack.count, 2);
    forget_observations();
}

TEST(a_frame_that_is_its_own_caller_ends_the_walk)
{
    walk_with_frame_pointer(0);
    uint64_t frame[2] = {(uintptr_t)frame, observed.stack.frames[1]};
    walk_with_frame_pointer((uintptr_t)frame);
    assert_true(observed.stack.truncated);
    assert_int_equal(observed.stack.count, 3);
    forget_observations();
}

/* Enough different addresses in libc to overflow the cache of rules, too. */
TEST(random_stacks_do_no_harm)
{
    uint64_t *words = map_pages(2 * PAGE), seed = 1;
    mprotect((char *)words + PAGE, PAGE, PROT_NONE);
    uint64_t code = (uintptr_t)dlsym(RTLD_DEFAULT, "getppid") - 0x80000;
    unsigned longest = 0;
    for (int round = 0; round < 8000; round++) {
        for (size_t i = 0; i < PAGE / sizeof(*words); i++) {
            uint64_t random = next_random(&seed);
            const uint64_t choices[] = {code + random % 0x100000, random,
                                        (uintptr_t)words + random % (2 * PAGE)};
            words[i] = choices[random >> 61 < ARRAY_LENGTH(choices) ? random >> 61 : 0];
        }
        walk_with_frame_pointer((uintptr_t)words);
        longest = MAX_OF(longest, observed.stack.count);
    }
    munmap(words, 2 * PAGE);
    assert_true(longest > 10);
    forget_observations();
    walk_in_realigned_frames();
    assert_whole_walks(1);
}

static shape *measured_shape;

static void walk_in_measured_shape(void)
{
    measured_shape(walk);
}

TEST(a_walk_needs_little_stack)
{
#ifdef __SANITIZE_ADDRESS__
    print_message("ASan makes frames larger\n");
    skip();
#endif
    /* Binds libc's functions, for which the loader takes kilobytes; the agent is bound at load. */
    walk();
    measured_shape = find_shape(open_library("unwind_frame_pointers"), "realigned_with_alloca");
    walk_in_measured_shape();
    /* Makes the measured walk decode every frame anew. */
    dlclose(open_library("unwind_small"));

    uint8_t *stack = memset(map_pages(STACK_SIZE), 0xa5, STACK_SIZE);
    run_in_fiber(walk_in_measured_shape, stack);
    size_t untouched = 0;
    while (stack[untouched] == 0xa5)
        untouched++;
    assert_in_range(STACK_SIZE - untouched, 1, PAGE);
    munmap(stack, STACK_SIZE);
    forget_observations();
}

static void *walk_repeatedly(void *result)
{
    for (int i = 0; i < 300; i++)
        measured_shape(walk_and_compare);
    *(unsigned *)result = observed.walks - observed.wrong - observed.truncated;
    forget_observations();
    return NULL;
}

TEST(threads_walk_while_libraries_come_and_go)
{
    measured_shape = find_shape(open_library("unwind_optimized"), "realigned_with_alloca");
    pthread_t threads[8];
    unsigned right[ARRAY_LENGTH(threads)];
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, walk_repeatedly, &right[i]), 0);
    for (size_t i = 0; i < ARRAY_LENGTH(threads); i++) {
        do
            dlclose(open_library("unwind_small"));
        while (pthread_tryjoin_np(threads[i], NULL) != 0);
        assert_int_equal(right[i], 300);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fibers_are_walked_to_their_start),
        cmocka_unit_test(a_walk_ends_at_a_function_without_unwind_information),
        cmocka_unit_test(a_walk_ends_before_generated_code),
        cmocka_unit_test(wild_frame_pointers_end_the_walk),
        cmocka_unit_test(a_frame_that_is_its_own_caller_ends_the_walk),
        cmocka_unit_test(random_stacks_do_no_harm),
        cmocka_unit_test(a_walk_needs_little_stack),
        cmocka_unit_test(threads_walk_while_libraries_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
