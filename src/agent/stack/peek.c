#include "agent/stack/peek.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/macros.h"

void peeker_reset(struct peeker *peeker)
{
    peeker->failed = false;
    memset(peeker->addresses, 0, sizeof(peeker->addresses));
}

static const uint8_t *load_block(struct peeker *peeker, uintptr_t address)
{
    if (peeker->failed || !address)
        return NULL;
    size_t slot = address / PEEK_BLOCK_SIZE % PEEK_BLOCK_COUNT;
    if (peeker->addresses[slot] != address) {
        struct iovec to = {peeker->blocks[slot], PEEK_BLOCK_SIZE};
        struct iovec from = {(void *)address, PEEK_BLOCK_SIZE};
        ssize_t size = process_vm_readv((pid_t)peeker->tid, &to, 1, &from, 1, 0);
        if (size != PEEK_BLOCK_SIZE) {
            peeker->refused |= size < 0 && (errno == EPERM || errno == ENOSYS);
            return NULL;
        }
        peeker->addresses[slot] = address;
    }
    return peeker->blocks[slot];
}

void peeker_read(struct peeker *peeker, uintptr_t address, void *result, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % PEEK_BLOCK_SIZE;
        const uint8_t *block = load_block(peeker, address + done - offset);
        if (!block) {
            peeker->failed = true;
            memset(result, 0, size);
            return;
        }
        size_t part = MIN_OF(size - done, PEEK_BLOCK_SIZE - offset);
        memcpy((uint8_t *)result + done, block + offset, part);
        done += part;
    }
}
