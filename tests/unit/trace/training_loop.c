#include "training_loop.h"

#include "base/clock.h"
#include "fixture.h"

enum {
    STEP = 1000,
    PATHS = 600,
    KERNELS = 60,
    DEVICE_TICK = 32,
};

struct launch {
    struct trace_event call, work;
    uint64_t host_gap, call_ns, work_ns;
};

static uint32_t define_name(struct definitions *definitions, const char *stem, uint64_t number)
{
    AUTO_FREE char *name = xasprintf("%s%u", stem, (unsigned)number);
    return definitions_add_string(definitions, name);
}

static struct launch_shape shape_of(uint64_t kernel, uint64_t seed)
{
    uint64_t kernel_seed = kernel << 32;
    return (struct launch_shape){
        .grid = {1 + next_random(&seed) % 4096, 1 + next_random(&seed) % 12, 1 + kernel % 3},
        .block = {32 << next_random(&kernel_seed) % 5, 1 + kernel % 2, 1},
        .registers = 16 + next_random(&kernel_seed) % 200,
        .static_shared_bytes = next_random(&kernel_seed) % 4 * 1024,
        .dynamic_shared_bytes = next_random(&kernel_seed) % 8 * 16384,
    };
}

static struct launch plan_launch(struct definitions *definitions, uint64_t site,
                                 uint64_t per_second)
{
    uint64_t seed = site << 16;
    uint64_t kernel = next_random(&seed) % KERNELS;
    struct trace_thread thread = {.tid = site < PATHS / 3 ? 100 : 101};
    struct trace_frame caller = {.function = define_name(definitions, "layer", site % 40)};
    struct trace_frame callee = {.function = caller.function, .line = (uint32_t)site};
    struct trace_function function = {.name = define_name(definitions, "launch", kernel % 3)};
    uint32_t parent = definitions_extend_path(definitions, 0, &caller);
    struct trace_span span = {.thread = definitions_add(definitions, TRACE_THREAD, &thread),
                              .path = definitions_extend_path(definitions, parent, &callee)};

    uint64_t period = NS_PER_S / per_second;
    struct launch launch = {.call.kind = TRACE_CALL, .work.kind = TRACE_WORK};
    launch.call.call =
        (struct trace_call){.span = span,
                            .function = definitions_add(definitions, TRACE_FUNCTION, &function),
                            .result = definitions_add_string(definitions, "CUDA_SUCCESS")};
    launch.work.work = (struct trace_work){
        .span = span,
        .bytes = NONE64,
        .shape = shape_of(kernel, seed),
        .name = define_name(definitions, "kernel", kernel),
        .queue = definitions_add(definitions, TRACE_QUEUE, &(struct trace_queue){.number = 7})};
    launch.call_ns = 3000 + next_random(&seed) % 3000;
    launch.host_gap = (period - 4500) / 4 + next_random(&seed) % ((period - 4500) * 3 / 2);
    launch.work_ns = 1500 + next_random(&seed) % (period >> next_random(&seed) % 4);
    return launch;
}

/* Within a tenth either way, and one time in 64 up to three times as long. */
static uint64_t jitter(uint64_t ns, uint64_t *seed)
{
    uint64_t noise = next_random(seed);
    uint64_t spread = noise % 64 ? ns / 5 : ns * 2;
    return ns - ns / 10 + (noise >> 8) % spread;
}

void write_training_loop(struct trace_writer *writer, uint64_t launches, uint64_t per_second)
{
    uint64_t seed = 1;
    AUTO_FREE struct launch *step = xcalloc(STEP, sizeof(*step));
    for (uint64_t i = 0; i < STEP; i++) {
        uint64_t fresh = i * PATHS / STEP;
        bool is_new = i == 0 || fresh != (i - 1) * PATHS / STEP;
        uint64_t first_of_thread = fresh < PATHS / 3 ? 0 : PATHS / 3;
        uint64_t again = first_of_thread + next_random(&seed) % (fresh + 1 - first_of_thread);
        step[i] = plan_launch(trace_writer_definitions(writer), is_new ? fresh : again, per_second);
    }

    uint64_t host = BASE_TIME, device = BASE_TIME;
    for (uint64_t id = 1; id <= launches; id++) {
        struct launch *launch = &step[id % STEP];
        struct trace_span *call = &launch->call.span, *work = &launch->work.span;
        launch->call.call.id = launch->work.work.call = id;
        call->start = host + jitter(launch->host_gap, &seed);
        call->end = host = call->start + jitter(launch->call_ns, &seed);
        uint64_t ready = MAX_OF(device, host) + jitter(1500, &seed);
        work->start = ready / DEVICE_TICK * DEVICE_TICK + 7;
        work->end = device =
            work->start + jitter(launch->work_ns, &seed) / DEVICE_TICK * DEVICE_TICK;
        trace_writer_add(writer, &launch->call);
        trace_writer_add(writer, &launch->work);
        if (id % (per_second / 4))
            continue;
        assert_ok(trace_writer_flush(writer,
                                     &(struct trace_status){host, device, PROCESS_RUNNING, host}));
        if (trace_writer_segment_is_full(writer))
            assert_ok(trace_writer_next_segment(writer));
    }
    assert_ok(
        trace_writer_flush(writer, &(struct trace_status){host, device, PROCESS_ENDED, host}));
}
