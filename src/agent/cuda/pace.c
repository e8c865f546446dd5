#include "agent/cuda/pace.h"

#include <errno.h>

#include "agent/agent.h"
#include "agent/cuda/buffers.h"
#include "agent/thread.h"
#include "base/clock.h"

/* A flush takes under a millisecond while CUPTI keeps up. */
#define SLOW_FLUSH_NS (20 * NS_PER_MS)
/* For one flush. It may be waiting for a kernel that waits for a later launch. */
#define LONGEST_WAIT_NS (5 * NS_PER_S)
#define NOTABLE_WAIT_NS (250 * NS_PER_MS)
#define CHECK_NS (200 * NS_PER_US)

enum {
    /* Some 930,000 kernels. The rest is for what is launched before the next flush begins. */
    LARGEST_PILE = CUDA_MAX_HELD_BUFFERS * 3 / 4,
};

_Alignas(64) atomic_bool cuda_pace_is_behind;
/* When the flush began that launches would wait for, or 0. */
static _Atomic uint64_t flush_began;

void cuda_pace_flush_begins(void)
{
    flush_began = clock_now();
}

void cuda_pace_flush_ends(void)
{
    flush_began = 0;
    cuda_pace_is_behind = false;
}

void cuda_pace_note_buffer(void)
{
    uint64_t began = flush_began;
    if (began && clock_now() > began + SLOW_FLUSH_NS && cuda_buffers_held_count() >= LARGEST_PILE)
        cuda_pace_is_behind = true;
}

void cuda_pace_wait(void)
{
    int saved_errno = errno;
    uint64_t flush = flush_began, start = clock_now();
    while (flush && flush == flush_began && agent_is_recording() &&
           clock_now() < start + LONGEST_WAIT_NS)
        sleep_for(CHECK_NS);
    /* One that has outlasted the wait is not waited for again. */
    atomic_compare_exchange_strong(&flush_began, &flush, 0);
    cuda_pace_is_behind = false;

    uint64_t waited = clock_now() - start;
    if (waited > NOTABLE_WAIT_NS)
        agent_notice(
            SEVERITY_WARNING, "cupti-behind",
            "CUPTI fell behind with its records, so kernpath held launches up, the first "
            "time for %.1f s. The GPU's idle time then is not the program's. "
            "--graphs=whole makes fewer records, and CUPTI from 13.4 Update 1 on (--cupti) does "
            "not slow down in a long run.",
            (double)waited / (double)NS_PER_S);
    errno = saved_errno;
}
