#include "agent/stack/stack_memory.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/stack/machine.h"

void stack_memory_init_for_others(struct stack_memory *memory, struct peeker *peeker)
{
    *memory = (struct stack_memory){
        .limit = UINT64_MAX, .low = UINT64_MAX, .high = UINT64_MAX, .peeker = peeker};
}

void stack_memory_init(struct stack_memory *memory)
{
    /* Without bounds every stack counts as foreign. */
    stack_memory_init_for_others(memory, NULL);
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    void *base;
    size_t size;
    if (pthread_attr_getstack(&attributes, &base, &size) == 0) {
        memory->limit = (uintptr_t)base;
        memory->low = memory->high = memory->limit + size;
    }
    pthread_attr_destroy(&attributes);
}

static uint64_t page_of(uint64_t address)
{
    return address & ~(uint64_t)(MACHINE_PAGE_SIZE - 1);
}

/*
 * The main thread's bounds include room to grow, in which the heap may settle when the stack size
 * is unlimited. msync() does nothing here but fail on a hole; libc's would be a cancellation point.
 */
static bool extend_own_stack(struct stack_memory *memory, uint64_t address)
{
    uint64_t page = page_of(address);
    if (address < memory->limit || address >= memory->low ||
        syscall(SYS_msync, page, memory->low - page, MS_ASYNC) != 0)
        return false;
    memory->low = MAX_OF(page, memory->limit);
    return true;
}

/*
 * The kernel reads the new signal mask before it rejects the operation, so the error tells. Unlike
 * process_vm_readv(), no sandbox forbids this call.
 */
static bool is_readable(struct stack_memory *memory, uint64_t page)
{
    const long no_operation = -1, mask_size = 8;
    if (page == 0)
        return false;
    if (page != memory->foreign_page &&
        (syscall(SYS_rt_sigprocmask, no_operation, page, NULL, mask_size) == 0 || errno != EINVAL))
        return false;
    memory->foreign_page = page;
    return true;
}

bool stack_memory_probe(struct stack_memory *memory, uint64_t address)
{
    uint64_t last = address + sizeof(uint64_t) - 1;
    if (last < memory->high && extend_own_stack(memory, address))
        return true;
    return is_readable(memory, page_of(address)) && is_readable(memory, page_of(last));
}
