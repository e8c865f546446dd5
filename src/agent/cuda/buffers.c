#include "agent/cuda/buffers.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/vocabulary.h"

enum {
    /* Small, because each launching thread gets a new one after every flush. */
    BUFFER_SIZE = 256 * 1024,
    /* Room for 1.2 million kernels that are queued and have not ended. */
    MAX_HELD = 1024,
    MAX_SPARE = 32,
};

struct record_buffer {
    TAILQ_ENTRY(record_buffer) link;
    uint64_t lent_at;
    /* The first word is the first record's kind, and 0 while there is none. */
    _Alignas(64) uint32_t words[];
};

TAILQ_HEAD(buffer_list, record_buffer);

/* Guards the lists. Taken once a buffer, and nothing else is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Oldest first. */
static struct buffer_list held = TAILQ_HEAD_INITIALIZER(held);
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
    buffer = mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

uint8_t *cuda_buffer_lend(bool may_refuse, size_t *size)
{
    lock_lists();
    struct record_buffer *buffer = may_refuse && held_count >= MAX_HELD ? NULL : obtain();
    if (buffer) {
        buffer->lent_at = clock_now();
        buffer->words[0] = 0;
        TAILQ_INSERT_TAIL(&held, buffer, link);
        held_count++;
    }
    unlock_lists();
    *size = buffer ? BUFFER_SIZE - sizeof(*buffer) : 0;
    return buffer ? (uint8_t *)buffer->words : NULL;
}

bool cuda_buffer_lent_at(const uint8_t *records, uint64_t *time)
{
    lock_lists();
    const struct record_buffer *buffer = TAILQ_FIRST(&held);
    while (buffer && (const uint8_t *)buffer->words != records)
        buffer = TAILQ_NEXT(buffer, link);
    if (buffer)
        *time = buffer->lent_at;
    unlock_lists();
    return buffer != NULL;
}

void cuda_buffer_take_back(uint8_t *records)
{
    struct record_buffer *buffer = (void *)(records - offsetof(struct record_buffer, words));
    lock_lists();
    TAILQ_REMOVE(&held, buffer, link);
    held_count--;
    bool is_kept = spare_count < MAX_SPARE;
    if (is_kept) {
        TAILQ_INSERT_HEAD(&spare, buffer, link);
        spare_count++;
    }
    unlock_lists();
    if (!is_kept)
        munmap(buffer, BUFFER_SIZE);
}

uint64_t cuda_buffers_held_since(void)
{
    lock_lists();
    const struct record_buffer *buffer = TAILQ_FIRST(&held);
    while (buffer && !__atomic_load_n(&buffer->words[0], __ATOMIC_RELAXED))
        buffer = TAILQ_NEXT(buffer, link);
    uint64_t since = buffer ? buffer->lent_at : NONE64;
    unlock_lists();
    return since;
}
