#include "agent/cuda/buffers.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/vocabulary.h"

enum {
    MAX_SPARE = 32,
};

/* So that a burst does not set the memory for good. */
#define LONGEST_SPARE_NS NS_PER_S

struct record_buffer {
    TAILQ_ENTRY(record_buffer) link;
    /* These three are under the lock. The loan belongs to the thread that set `is_read`. */
    bool is_read, is_returned;
    size_t returned_size;
    uint64_t spare_since;
    struct cuda_loan loan;
    /* The first word is the first record's kind, and 0 while there is none. */
    _Alignas(64) uint32_t words[];
};

TAILQ_HEAD(buffer_list, record_buffer);

/* Guards the lists. Taken once a buffer, and nothing else is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Oldest first. */
static struct buffer_list held = TAILQ_HEAD_INITIALIZER(held);
/* Newest first. */
static struct buffer_list spare = TAILQ_HEAD_INITIALIZER(spare);
static size_t held_count, spare_count;

static void lock_lists(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_lists(void)
{
    pthread_mutex_unlock(&lock);
}

void cuda_buffers_init(void)
{
    /* CUPTI's exit handler may hand buffers back in a forked child. */
    pthread_atfork(lock_lists, unlock_lists, unlock_lists);
}

static struct record_buffer *obtain(void)
{
    struct record_buffer *buffer = TAILQ_FIRST(&spare);
    if (buffer) {
        TAILQ_REMOVE(&spare, buffer, link);
        spare_count--;
        return buffer;
    }
    buffer =
        mmap(NULL, CUDA_BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

uint8_t *cuda_buffer_lend(bool may_refuse, size_t *size)
{
    lock_lists();
    struct record_buffer *buffer =
        may_refuse && held_count >= CUDA_MAX_HELD_BUFFERS ? NULL : obtain();
    if (buffer) {
        *buffer = (struct record_buffer){.loan = {.records = (uint8_t *)buffer->words,
                                                  .size = CUDA_BUFFER_SIZE - sizeof(*buffer),
                                                  .lent_at = clock_now(),
                                                  .writer = pthread_self()}};
        buffer->words[0] = 0;
        TAILQ_INSERT_TAIL(&held, buffer, link);
        held_count++;
    }
    unlock_lists();
    *size = buffer ? CUDA_BUFFER_SIZE - sizeof(*buffer) : 0;
    return buffer ? (uint8_t *)buffer->words : NULL;
}

/* The caller has the lock, and has it again on return. */
static void read_unlocked(struct record_buffer *buffer, cuda_loan_reader *read, void *context)
{
    buffer->is_read = true;
    buffer->loan.is_returned = buffer->is_returned;
    if (buffer->is_returned)
        buffer->loan.size = buffer->returned_size;
    unlock_lists();
    read(&buffer->loan, context);
    lock_lists();
    buffer->is_read = false;
}

/* Only after its last reading, so that its work is in a ring before it counts as known. */
static void retire(struct record_buffer *buffer)
{
    TAILQ_REMOVE(&held, buffer, link);
    held_count--;
    if (spare_count < MAX_SPARE) {
        buffer->spare_since = clock_now();
        TAILQ_INSERT_HEAD(&spare, buffer, link);
        spare_count++;
    } else {
        munmap(buffer, CUDA_BUFFER_SIZE);
    }
}

void cuda_buffer_take_back(uint8_t *records, size_t size, cuda_loan_reader *read, void *context)
{
    lock_lists();
    struct record_buffer *buffer = TAILQ_FIRST(&held);
    while (buffer && (uint8_t *)buffer->words != records)
        buffer = TAILQ_NEXT(buffer, link);
    if (buffer) {
        buffer->is_returned = true;
        buffer->returned_size = size;
    }
    if (buffer && !buffer->is_read) {
        read_unlocked(buffer, read, context);
        retire(buffer);
    }
    unlock_lists();
}

bool cuda_buffers_read_held(uint64_t lent_before, cuda_loan_reader *read, void *context)
{
    bool has_read_all = true;
    lock_lists();
    struct record_buffer *buffer = TAILQ_FIRST(&held), *next;
    for (; buffer && buffer->loan.lent_at < lent_before; buffer = next) {
        bool is_free = !buffer->is_read;
        if (is_free)
            read_unlocked(buffer, read, context);
        has_read_all &= is_free;
        bool came_back = is_free && buffer->is_returned;
        if (came_back)
            read_unlocked(buffer, read, context);
        next = TAILQ_NEXT(buffer, link);
        if (came_back)
            retire(buffer);
    }
    unlock_lists();
    return has_read_all;
}

void cuda_buffers_trim(uint64_t now)
{
    lock_lists();
    for (struct record_buffer *buffer; (buffer = TAILQ_LAST(&spare, buffer_list)) &&
                                       buffer->spare_since + LONGEST_SPARE_NS < now;) {
        TAILQ_REMOVE(&spare, buffer, link);
        spare_count--;
        munmap(buffer, CUDA_BUFFER_SIZE);
    }
    unlock_lists();
}

size_t cuda_buffers_held_count(void)
{
    lock_lists();
    size_t count = held_count;
    unlock_lists();
    return count;
}

uint64_t cuda_buffers_held_since(void)
{
    lock_lists();
    const struct record_buffer *buffer = TAILQ_FIRST(&held);
    while (buffer && !__atomic_load_n(&buffer->words[0], __ATOMIC_RELAXED))
        buffer = TAILQ_NEXT(buffer, link);
    uint64_t since = buffer ? buffer->loan.lent_at : NONE64;
    unlock_lists();
    return since;
}
