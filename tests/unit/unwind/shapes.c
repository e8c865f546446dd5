/* Frames as compilers make them. Built with several sets of flags. */
#include <alloca.h>
#include <search.h>
#include <setjmp.h>

typedef void visitor(void);

/* Keeps a variable on the stack, and the call before it from becoming a jump. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define NOINLINE __attribute__((noinline))

static volatile size_t varying_size = 40;

NOINLINE void plain(visitor *visit)
{
    visit();
    KEEP(visit);
}

NOINLINE void large(visitor *visit)
{
    char room[100000];
    plain(visit);
    KEEP(room);
}

NOINLINE void with_alloca(visitor *visit)
{
    varying_size = varying_size % 1000 + 48;
    char *room = alloca(varying_size);
    plain(visit);
    KEEP(room);
}

NOINLINE void realigned(visitor *visit)
{
    _Alignas(256) char room[8];
    with_alloca(visit);
    KEEP(room);
}

/* Alignment, alloca and arguments on the stack together make gcc write CFA expressions. */
NOINLINE void realigned_twice_over(long a, long b, long c, long d, long e, long f, visitor *visit)
{
    _Alignas(64) long aligned[] = {a, b, c, d, e, f};
    char *room = alloca(varying_size);
    KEEP(aligned);
    realigned(visit);
    KEEP(room);
}

NOINLINE void realigned_with_alloca(visitor *visit)
{
    char *room = alloca(varying_size);
    realigned_twice_over(1, 2, 3, 4, 5, 6, visit);
    KEEP(room);
}

static NOINLINE _Noreturn void visit_and_jump(visitor *visit, jmp_buf back)
{
    visit();
    longjmp(back, 1);
}

/* Its return address is past its last instruction. */
static NOINLINE _Noreturn void end_in_call(visitor *visit, jmp_buf back)
{
    visit_and_jump(visit, back);
}

void never_returning(visitor *visit)
{
    jmp_buf back;
    if (!setjmp(back))
        end_in_call(visit, back);
}

static int compare_by_visiting(const void *left, const void *right)
{
    (*(visitor *const *)left)();
    return left > right;
}

void through_libc(visitor *visit)
{
    size_t count = 1;
    KEEP(lfind(&visit, &visit, &count, sizeof(visit), compare_by_visiting));
}
