/*
 * CUPTI's buffer callbacks and record kinds belong to the process, not to the subscriber. Another
 * profiler can replace the first or turn off the second, and nothing tells us. It shows as a kernel
 * whose record never came although CUPTI holds no buffer and dropped nothing.
 *
 * One unfinished kernel holds back its whole buffer, so a kill would cost all the work beside it.
 * But the finished records can be read from the buffers that CUPTI keeps; held.h says how.
 */
#include "agent/cuda/activity.h"

#include <errno.h>
#include <stdatomic.h>

#include "agent/agent.h"
#include "agent/cuda/buffers.h"
#include "agent/cuda/library.h"
#include "agent/cuda/pace.h"
#include "agent/cuda/records.h"
#include "agent/cuda/timestamps.h"
#include "agent/emit.h"
#include "base/clock.h"

/* Earlier releases can crash when they are refused a buffer. */
#define VERSION_12_9 27
#define FINISH_RETRY_NS NS_PER_MS

/* Correlations. Launching threads write the first, so it has a cache line to itself. */
static _Alignas(64) _Atomic uint64_t newest_launched;
static _Alignas(64) _Atomic uint64_t newest_delivered;
/* Records are missing for a reason that is already counted. */
static atomic_bool has_losses;
/* CUPTI's own exit handler runs next, and takes the thread that a flush waits for. */
static atomic_bool has_finished;
/* The last flush, which also returns the records of work that has not finished. */
static atomic_bool is_forcing;

static void CUPTIAPI on_buffer_wanted(uint8_t **records, size_t *size, size_t *max_records)
{
    int saved_errno = errno;
    *records = cuda_buffer_lend(cupti.version >= VERSION_12_9, size);
    *max_records = 0;
    cuda_pace_note_buffer();
    errno = saved_errno;
}

static void read_buffer(struct cuda_loan *loan, void *context)
{
    struct cuda_reading *reading = context;
    struct agent_visit visit = agent_visit_begin();
    if (visit.thread && loan->size)
        cuda_records_emit(visit.thread, loan, reading);
    agent_visit_end(visit);

    uint64_t newest = newest_delivered;
    while (reading->newest > newest &&
           !atomic_compare_exchange_weak(&newest_delivered, &newest, reading->newest))
        continue;
    if (reading->is_cut)
        has_losses = true;
}

static void CUPTIAPI on_buffer_filled(CUcontext context, uint32_t stream, uint8_t *records,
                                      size_t capacity, size_t size)
{
    (void)context, (void)stream, (void)capacity;
    /* One that another tool lent before we came is not ours to read or to free. */
    cuda_buffer_take_back(records, size, read_buffer,
                          &(struct cuda_reading){.is_forced = is_forcing});
}

bool cuda_activity_init(void)
{
    cuda_buffers_init();
    return cuda_clock_init() &&
           CUPTI_TRY(ActivityRegisterCallbacks, on_buffer_wanted, on_buffer_filled);
}

void cuda_activity_expect(uint64_t correlation)
{
    atomic_store_explicit(&newest_launched, correlation, memory_order_release);
}

static void count_dropped(void)
{
    size_t dropped = 0;
    if (!CUPTI_TRY(ActivityGetNumDroppedRecords, NULL, 0, &dropped) || !dropped)
        return;
    has_losses = true;
    agent_count_loss(LOSS_VENDOR_DROPPED, dropped);
}

/* `returned`: CUPTI has returned all that was issued before then. */
static void report_known(uint64_t began, uint64_t returned)
{
    struct cuda_reading held = {0};
    bool reads_held = cuda_held_is_readable();
    if (reads_held && !cuda_buffers_read_held(began, read_buffer, &held))
        return;
    struct agent_visit visit = agent_visit_begin();
    if (visit.thread)
        emit_work_known_except(visit.thread, SOURCE_CUDA,
                               (reads_held ? began : returned) - CUDA_CLOCK_SLACK_NS,
                               held.blockage.hidden);
    if (visit.thread && !has_losses)
        emit_work_listed(visit.thread, SOURCE_CUDA, returned);
    agent_visit_end(visit);
}

static bool flush(bool is_forced)
{
    uint64_t began = clock_now();
    uint64_t launched = newest_launched;
    cuda_pace_flush_begins();
    bool has_flushed =
        CUPTI_TRY(ActivityFlushAll, is_forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    cuda_pace_flush_ends();
    if (!has_flushed)
        return false;
    cuda_buffers_trim(began);
    uint64_t held_since = cuda_buffers_held_since();
    count_dropped();

    if ((is_forced || held_since == NONE64) && launched > newest_delivered && !has_losses) {
        has_losses = true;
        agent_notice(SEVERITY_INCOMPLETE, "cupti-taken",
                     "CUDA work is missing: kernels were launched but CUPTI stopped reporting "
                     "them, as happens when the program starts a profiler of its own. Turn that "
                     "profiler off (torch.profiler, jax.profiler, Proton).");
    }
    report_known(began, MIN_OF(began, held_since));
    return true;
}

void cuda_activity_flush(void)
{
    if (!has_finished)
        flush(false);
}

/*
 * This waits for CUPTI's buffers and not for the contexts. A context's wait has no time limit, and
 * it would break a capture on another thread.
 */
void cuda_activity_finish(uint64_t deadline)
{
    uint64_t began = clock_now();
    while (flush(false) && cuda_buffers_held_since() < began && clock_now() < deadline)
        sleep_for(FINISH_RETRY_NS);
    is_forcing = true;
    flush(true);
    has_finished = true;
}

void cuda_activity_declare_known(uint64_t until)
{
    struct agent_visit visit = agent_visit_begin();
    if (visit.thread)
        emit_work_known(visit.thread, SOURCE_CUDA, until);
    agent_visit_end(visit);
}
