/* Counts the unwinder's calls of whatever could block it, through the linker's --wrap. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "unit/unit.h"
#include "unit/unwind/oracle.h"

typedef int object_callback(struct dl_phdr_info *, size_t, void *);

long __real_syscall(long number, long a, long b, long c, long d);
int __real_pthread_mutex_lock(pthread_mutex_t *mutex);
int __real_dl_iterate_phdr(object_callback *callback, void *context);
__typeof__(__real_syscall) __wrap_syscall;
__typeof__(__real_pthread_mutex_lock) __wrap_pthread_mutex_lock;
__typeof__(__real_dl_iterate_phdr) __wrap_dl_iterate_phdr;

static struct counts {
    unsigned system_calls, locks, loader_locks;
} counted;

long __wrap_syscall(long number, long a, long b, long c, long d)
{
    counted.system_calls++;
    return __real_syscall(number, a, b, c, d);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    counted.locks++;
    return __real_pthread_mutex_lock(mutex);
}

int __wrap_dl_iterate_phdr(object_callback *callback, void *context)
{
    counted.loader_locks++;
    return __real_dl_iterate_phdr(callback, context);
}

TEST(known_stacks_take_no_lock_and_no_system_call)
{
    void *library = open_library("unwind_optimized");
    shape *shapes[] = {find_shape(library, "large"), find_shape(library, "realigned_with_alloca")};
    struct counts rounds[2];
    /* volatile: an unrolled loop would call from new places. */
    for (volatile size_t i = 0; i < 2 * ARRAY_LENGTH(shapes); i++) {
        if (i % 2 == 0)
            counted = (struct counts){0};
        shapes[i % 2](walk);
        rounds[i / 2] = counted;
    }
    assert_true(rounds[0].system_calls > 0 && rounds[0].locks > 0);
    assert_int_equal(rounds[1].system_calls + rounds[1].locks + rounds[1].loader_locks, 0);
    assert_whole_walks(4);
}

TEST(new_code_does_not_need_the_loaders_lock)
{
    if (!dlsym(RTLD_DEFAULT, "_dl_find_object")) {
        print_message("glibc before 2.35 has no other way to find a module\n");
        skip();
    }
    counted = (struct counts){0};
    for (int i = 0; i < 2; i++) {
        void *library = open_library("unwind_small");
        find_shape(library, "plain")(walk);
        dlclose(library);
    }
    assert_true(counted.locks > 0);
    assert_int_equal(counted.loader_locks, 0);
    assert_whole_walks(2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_stacks_take_no_lock_and_no_system_call),
        cmocka_unit_test(new_code_does_not_need_the_loaders_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
