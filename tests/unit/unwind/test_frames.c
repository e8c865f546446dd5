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

/* Each chain differs from the last in one place, so that guesses are nearly right. */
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
        cmocka_unit_test(the_hash_follows_the_frames),
        cmocka_unit_test(deep_stacks_keep_their_inner_frames),
        cmocka_unit_test(interrupted_frames_are_marked_exact),
    };
    return cmocka_run_group_tests(tests, load_shapes, NULL);
}
