// For each id of `kernpath report findings`, a loop with that fault and its fixed twin.
//
//     nvcc -O2 -g -lineinfo -o twins twins.cu -ldl
//     kernpath record -- ./twins sync-in-loop slow
//     ./twins sync-in-loop 4000 slow fixed
//
// ID.cuh has one step of each twin, with the line to blame marked "fault", and says what SIZE is.
#include "common.cuh"

#include "alloc-in-loop.cuh"
#include "atomic-contention.cuh"
#include "bank-conflicts.cuh"
#include "compile-in-loop.cuh"
#include "divergence.cuh"
#include "host-bound.cuh"
#include "leak.cuh"
#include "local-spill.cuh"
#include "low-occupancy.cuh"
#include "no-overlap.cuh"
#include "pageable-copy.cuh"
#include "small-copies.cuh"
#include "small-grid.cuh"
#include "sync-in-loop.cuh"
#include "tiny-kernels.cuh"
#include "uncoalesced.cuh"

// The first step loads the kernels, so it is not timed.
template <class Twins> static void run(bool fixed, int size)
{
    Twins twins{size > 0 ? size : Twins::DEFAULT_SIZE};
    auto twin = fixed ? &Twins::fixed : &Twins::slow;
    Clock::time_point start;
    for (int step = 0; step < STEPS; step++) {
        if (step == 1) {
            check(cudaDeviceSynchronize());
            start = Clock::now();
        }
        (twins.*twin)(step);
    }
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
    printf("%s, size %d: %d steps in %.3f ms\n", fixed ? "fixed" : "slow", twins.size, STEPS - 1,
           elapsed.count());
}

struct Example {
    const char *id;
    void (*run)(bool fixed, int size);
};

static const Example examples[] = {
    {"host-bound", run<HostBound>},
    {"sync-in-loop", run<SyncInLoop>},
    {"tiny-kernels", run<TinyKernels>},
    {"small-copies", run<SmallCopies>},
    {"pageable-copy", run<PageableCopy>},
    {"alloc-in-loop", run<AllocInLoop>},
    {"no-overlap", run<NoOverlap>},
    {"small-grid", run<SmallGrid>},
    {"low-occupancy", run<LowOccupancy>},
    {"compile-in-loop", run<CompileInLoop>},
    {"leak", run<Leak>},
    {"uncoalesced", run<Uncoalesced>},
    {"bank-conflicts", run<BankConflicts>},
    {"local-spill", run<LocalSpill>},
    {"divergence", run<Divergence>},
    {"atomic-contention", run<AtomicContention>},
};

static int usage()
{
    fprintf(stderr, "usage: twins (ID [SIZE] (slow|fixed)...)...\nID is one of:");
    for (const Example &example : examples)
        fprintf(stderr, " %s", example.id);
    fprintf(stderr, "\n");
    return 2;
}

static const Example *find(const char *id)
{
    for (const Example &example : examples)
        if (!strcmp(id, example.id))
            return &example;
    return nullptr;
}

int main(int count, char **words)
{
    const Example *example = nullptr;
    int size = 0;
    for (int i = 1; i < count; i++) {
        if (find(words[i])) {
            example = find(words[i]);
            size = 0;
        } else if (atoi(words[i]) > 0) {
            size = atoi(words[i]);
        } else if (example && (!strcmp(words[i], "slow") || !strcmp(words[i], "fixed"))) {
            example->run(!strcmp(words[i], "fixed"), size);
        } else {
            return usage();
        }
    }
    return count > 2 ? 0 : usage();
}
