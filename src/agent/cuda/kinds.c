/*
 * Two things slow a graph's replay beyond what its records must cost, by a sixth and a tenth:
 *
 * - While copies between devices are recorded, CUPTI looks at every node once more, kernels too. So
 *   they are left off for as long as there can be none: on a machine with one GPU, in one
 *   context, and with no memory from elsewhere. A container can hide the GPU that has such memory.
 * - Left to itself, CUPTI's thread wakes for each full buffer, and holds the launching thread up.
 *   Given a period, it does not.
 */
#include "agent/cuda/kinds.h"

#include <glob.h>
#include <stdatomic.h>

#include "agent/cuda/library.h"
#include "agent/settings.h"
#include "base/macros.h"

enum {
    /* At a million nodes a second, that fills fewer buffers than are kept spare. */
    DRAIN_PERIOD_MS = 25,
};

/* Each side writes its own and then reads the other's, so at least one turns peer copies on. */
static atomic_bool lacks_peer_copies, expects_peers;

static bool set_kind(CUpti_ActivityKind kind, bool is_on)
{
    return is_on ? CUPTI_TRY(ActivityEnable, kind) : cupti.ActivityDisable(kind) == CUPTI_SUCCESS;
}

/* The driver cannot be asked yet. And a GPU that is hidden from the process can still be a peer. */
static bool has_one_gpu(void)
{
    glob_t found;
    if (glob("/proc/driver/nvidia/gpus/*", GLOB_NOSORT, NULL, &found) != 0)
        return false;
    bool is_one = found.gl_pathc == 1;
    globfree(&found);
    return is_one;
}

/* Beside a sampler, CUPTI may refuse to turn a kind on later. */
static bool needs_peer_copies(void)
{
    return agent_settings.sampling.period || agent_settings.counters.gpu_metrics_hz ||
           !has_one_gpu();
}

static bool set_kinds(bool are_on)
{
    /* Always all three: before 13.3, graphs leak device memory when only kernels are traced. */
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                               CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMSET};
    bool succeeded = true;
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        succeeded &= set_kind(kinds[i], are_on);
    lacks_peer_copies = are_on && !needs_peer_copies();
    if (!lacks_peer_copies || expects_peers)
        succeeded &= set_kind(CUPTI_ACTIVITY_KIND_MEMCPY2, are_on);
    /* It replaces the records of the nodes. */
    if (agent_settings.graphs == GRAPHS_WHOLE)
        succeeded &= set_kind(CUPTI_ACTIVITY_KIND_GRAPH_TRACE, are_on);
    return succeeded;
}

bool cuda_kinds_enable(void)
{
    if (!set_kinds(true)) {
        set_kinds(false);
        return false;
    }
    /* Without it, nothing but time is lost. */
    cupti.ActivityFlushPeriod(DRAIN_PERIOD_MS);
    return true;
}

void cuda_kinds_expect_peers(void)
{
    if (!atomic_exchange(&expects_peers, true) && lacks_peer_copies)
        set_kind(CUPTI_ACTIVITY_KIND_MEMCPY2, true);
}

void cuda_kinds_note_context(void)
{
    static atomic_flag has_context = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_context))
        cuda_kinds_expect_peers();
}
