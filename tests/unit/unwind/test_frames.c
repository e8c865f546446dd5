/* Every kind of frame, on sound stacks. */
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

#include "base/macros.h"
#include "unit/unit.h"
#include "unit/unwind/oracle.h"

static const char *const builds[] = {"unwind_plain", "unwind_optimized", "unwind_frame_pointers"};
static const char *const compiled[] = {
    "plain",           "large",        "with_alloca", "realigned", "realigned_with_alloca",
    "never_returning", "through_libc",
};
static const char *const assembled[] = {
    "based_on_rbx", "based_on_rbp", "based_on_r12",  "based_on_r13",
    "based_on_r14", "based_on_r15", "overwrite_rbp", "return_address_in_register",
};

static shape *shapes[ARRAY_LENGTH(builds) * ARRAY_LENGTH(compiled) + ARRAY_LENGTH(assembled)];
static const char *names[ARRAY_LENGTH(shapes)];

static void load_shape(const char *library, const char *name)
{
    static size_t count;
    names[count] = name;
    shapes[count++] = find_shape(open_library(library), name);
}

static int load_shapes(void **state __attribute__((unused)))
{
    for (size_t i = 0; i < ARRAY_LENGTH(builds); i++) {
        for (size_t j = 0; j < ARRAY_LENGTH(compiled); j++)
            load_shape(builds[i], compiled[j]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(assembled); i++)
        load_shape("unwind_assembly", assembled[i]);
    return 0;
}

static void do_nothing(void)
{
}

static void compare_in_handler(int number __attribute__((unused)))
{
    walk_and_compare();
}

/* First, so that it passes through PLT entries and the loader's lazy binding. */
TEST(every_instruction_can_be_interrupted)
{
    void (*single_step)(visitor *, shape *) = dlsym(open_library("unwind_assembly"), "single_step");
    walk_and_compare();
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = compare_in_handler}, NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
        /* gcc describes that function's last two instructions wrongly, and backtrace() crashes. */
        if (strcmp(names[i], "realigned_with_alloca") != 0)
            single_step(do_nothing, shapes[i]);
    }
    signal(SIGTRAP, SIG_DFL);
    assert_true(observed.walks > 1000);
    assert_whole_walks(observed.walks);
}

static struct {
    size_t choices[12], length, next;
} chain;

static void follow_chain(void)
{
    if (chain.next == chain.length)
        walk_and_compare();
    else
        shapes[chain.choices[chain.next++]](follow_chain);
}

/* Each chain differs from the last in one place, so that cached walks are nearly right. */
TEST(similar_stacks_in_turn_are_told_apart)
{
    enum {
        WALKS = 5000
    };
    uint64_t seed = 1;
    for (int i = 0; i < WALKS; i++) {
        size_t place = next_random(&seed) % ARRAY_LENGTH(chain.choices);
        chain.choices[place] = next_random(&seed) % ARRAY_LENGTH(shapes);
        chain.length = ARRAY_LENGTH(chain.choices) - next_random(&seed) % 3;
        chain.next = 0;
        follow_chain();
    }
    assert_whole_walks(WALKS);
}

static unsigned cache_hits;

/* A walk that is made anew has its frames in one place, and one from the cache in another. */
static void walk_thrice(void)
{
    const uint64_t *frames[3];
    for (volatile size_t i = 0; i < ARRAY_LENGTH(frames); i++) {
        walk_and_compare();
        frames[i] = observed.stack.frames;
    }
    cache_hits += frames[2] != frames[0];
}

TEST(a_stack_that_comes_again_is_not_walked_again)
{
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
        cache_hits = 0;
        shapes[i](walk_and_compare);
        shapes[i](walk_thrice);
        if (cache_hits != 1)
            fail_msg("%s was not cached", names[i]);
        assert_whole_walks(4);
    }
}

/*
 * Two frames share a fixed amount of alloca, so the innermost stack pointer stays the same. Their
 * return addresses from earlier splits are still in the room that nobody writes.
 */
static size_t outer_share;

static __attribute__((noinline)) void take_inner_share(void)
{
    void *room = __builtin_alloca(4096 - outer_share);
    walk_and_compare();
    __asm__ volatile("" : : "r"(room) : "memory");
}

static __attribute__((noinline)) void take_outer_share(bool is_first_call)
{
    void *room = __builtin_alloca(outer_share);
    if (is_first_call) {
        take_inner_share();
        __asm__ volatile("# first" : : "r"(room) : "memory");
    } else {
        take_inner_share();
        __asm__ volatile("# second" : : "r"(room) : "memory");
    }
}

TEST(stale_return_addresses_do_not_pass_for_a_known_stack)
{
    enum {
        WALKS = 16
    };
    for (volatile size_t i = 0; i < WALKS; i++) {
        bool is_first_call = i % 4 < 3;
        outer_share = is_first_call ? 1024 : 3072;
        take_outer_share(is_first_call);
    }
    assert_whole_walks(WALKS);
}

TEST(the_hash_follows_the_frames)
{
    uint64_t hashes[3];
    /* volatile: an unrolled loop would call from three places. */
    for (volatile size_t i = 0; i < ARRAY_LENGTH(hashes); i++) {
        shapes[i % 2](walk_and_compare);
        hashes[i] = observed.stack.hash;
    }
    assert_int_not_equal(hashes[0], hashes[1]);
    assert_int_equal(hashes[0], hashes[2]);
    assert_whole_walks(3);
}

static unsigned depth_left;

static void recurse(void)
{
    if (depth_left-- == 0)
        walk_and_compare();
    else
        shapes[0](recurse);
}

TEST(deep_stacks_keep_their_inner_frames)
{
    for (unsigned depth = 0; depth < WIRE_MAX_NATIVE_FRAMES + 8; depth++) {
        depth_left = depth;
        recurse();
        assert_true(!observed.stack.truncated || observed.stack.count == WIRE_MAX_NATIVE_FRAMES);
    }
    assert_true(observed.stack.truncated);
    assert_int_equal(observed.wrong, 0);
    forget_observations();
}

static void raise_inner(int number __attribute__((unused)))
{
    raise(SIGUSR2);
}

TEST(interrupted_frames_are_marked_exact)
{
    static char alternate[256 * 1024];
    stack_t previous;
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, &previous);
    signal(SIGUSR1, raise_inner);
    const int flags[] = {0, SA_ONSTACK};
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        struct sigaction action = {.sa_handler = compare_in_handler, .sa_flags = flags[i]};
        sigaction(SIGUSR2, &action, NULL);
        raise(SIGUSR1);
        unsigned exact = 0;
        for (uint32_t frame = 0; frame < observed.stack.count; frame++)
            exact += (observed.stack.frames[frame] & WIRE_FRAME_EXACT) != 0;
        assert_int_equal(exact, 2);
    }
    sigaltstack(&previous, NULL);
    assert_whole_walks(2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_can_be_interrupted),
        cmocka_unit_test(similar_stacks_in_turn_are_told_apart),
        cmocka_unit_test(a_stack_that_comes_again_is_not_walked_again),
        cmocka_unit_test(stale_return_addresses_do_not_pass_for_a_known_stack),
        cmocka_unit_test(the_hash_follows_the_frames),
        cmocka_unit_test(deep_stacks_keep_their_inner_frames),
        cmocka_unit_test(interrupted_frames_are_marked_exact),
    };
    return cmocka_run_group_tests(tests, load_shapes, NULL);
}
