/* Writes a profile's events, in order, as a process: work is joined to its call on the way. */
#include <inttypes.h>
#include <stdlib.h>

#include "import/import.h"
#include "import/torch/names.h"
#include "import/torch/threads.h"

enum {
    /* How many calls with work can come between a call and its own. */
    KEPT_CALLS = 1 << 16,
};

struct issuer {
    uint64_t correlation, call;
    struct trace_span span;
    bool is_replay;
};

/* What is known of a name, once it has been used. */
struct use {
    uint32_t string, function;
    struct call_meaning meaning;
};

struct importer {
    const struct torch_profile *profile;
    struct trace_writer *writer;
    struct definitions *definitions;
    struct torch_threads threads;
    /* By name. */
    struct use *uses;
    /* A ring, and places in it, plus one, by correlation. */
    ARRAY(struct issuer) issuers;
    struct map issuer_places;
    uint64_t issuer_count, call_count;
    /* The last call that was inside no other. */
    struct trace_span outer_call;
    uint64_t outer_correlation;
    uint32_t open_captures;
    bool has_work;
    enum source source;
    struct map devices, graphs;
    uint64_t losses[LOSS_CAUSE_COUNT];
};

static struct use *use_of(struct importer *importer, uint32_t name)
{
    struct use *use = &importer->uses[name];
    if (!use->string)
        use->string = definitions_add_string(importer->definitions,
                                             torch_profile_name(importer->profile, name));
    return use;
}

static uint32_t device_of(struct importer *importer, uint32_t ordinal)
{
    uint32_t id = (uint32_t)map_get(&importer->devices, ordinal);
    if (id)
        return id;
    const struct torch_device *known =
        map_pointer_of(map_get(&importer->profile->devices, ordinal));
    struct trace_device device = {
        .limits = known ? known->limits : unknown_device_limits,
        .name = known ? use_of(importer, known->name)->string : 0,
        .source = importer->source,
        .ordinal = ordinal,
    };
    id = definitions_add(importer->definitions, TRACE_DEVICE, &device);
    map_put(&importer->devices, ordinal, id);
    return id;
}

static uint32_t queue_of(struct importer *importer, uint32_t device, uint32_t stream,
                         uint32_t context)
{
    struct trace_queue queue = {device_of(importer, device), stream, context};
    return definitions_add(importer->definitions, TRACE_QUEUE, &queue);
}

static void remember_issuer(struct importer *importer, const struct issuer *issuer)
{
    size_t place = importer->issuer_count++ % KEPT_CALLS;
    if (place == importer->issuers.count) {
        ARRAY_PUSH(&importer->issuers, *issuer);
    } else {
        uint64_t forgotten = importer->issuers.items[place].correlation;
        if (map_get(&importer->issuer_places, forgotten) == place + 1)
            map_remove(&importer->issuer_places, forgotten);
        importer->issuers.items[place] = *issuer;
    }
    map_put(&importer->issuer_places, issuer->correlation, place + 1);
}

/* Only a profile with enable_cuda_sync_events says what a call waits for. */
static void write_dependency(struct importer *importer, const struct trace_call *call,
                             uint64_t correlation, enum call_role role)
{
    const struct torch_sync *sync = map_pointer_of(map_get(&importer->profile->syncs, correlation));
    if (!sync && role != CALL_BLOCKS && role != CALL_MAKES_STREAM_WAIT)
        return;
    struct trace_event event = {.kind = TRACE_DEPENDENCY};
    struct trace_dependency *dependency = &event.dependency;
    *dependency = (struct trace_dependency){
        .span = call->span,
        .call = call->id,
        .kind = role == CALL_BLOCKS ? DEPENDENCY_HOST_WAITS : DEPENDENCY_QUEUE_WAITS,
    };
    dependency->span.end = dependency->span.start;
    if (sync) {
        dependency->kind = sync->kind;
        dependency->event = sync->event;
        dependency->device = device_of(importer, sync->device);
        if (sync->stream != NONE32)
            dependency->queue = queue_of(importer, sync->device, sync->stream, sync->context);
    }
    trace_writer_add(importer->writer, &event);
}

static const struct use *function_of(struct importer *importer, const struct torch_event *call)
{
    struct use *use = use_of(importer, call->name);
    if (!use->function) {
        use->meaning = torch_call_meaning(torch_profile_name(importer->profile, call->name));
        struct trace_function function = {use->string, call->source, use->meaning.function_class};
        use->function = definitions_add(importer->definitions, TRACE_FUNCTION, &function);
    }
    return use;
}

static enum outcome outcome_without_work(struct importer *importer, struct call_meaning meaning)
{
    importer->open_captures += meaning.role == CALL_BEGINS_CAPTURE;
    importer->open_captures -= meaning.role == CALL_ENDS_CAPTURE && importer->open_captures;
    bool is_launch = meaning.function_class == CLASS_LAUNCH;
    if (importer->open_captures && (is_launch || meaning.function_class == CLASS_COPY))
        return OUTCOME_CAPTURED;
    importer->losses[LOSS_LAUNCH_WITHOUT_WORK] += is_launch;
    return OUTCOME_OK;
}

static void write_call(struct importer *importer, const struct torch_event *given)
{
    struct trace_span span = torch_threads_span(&importer->threads, given);
    bool is_nested = span.thread == importer->outer_call.thread &&
                     span.start < importer->outer_call.end && span.end <= importer->outer_call.end;
    /* The driver's half of a runtime call. */
    if (is_nested && given->correlation == importer->outer_correlation)
        return;
    if (!is_nested) {
        importer->outer_call = span;
        importer->outer_correlation = given->correlation;
    }
    importer->source = given->source;

    const struct use *use = function_of(importer, given);
    struct trace_event event = {.kind = TRACE_CALL};
    event.call = (struct trace_call){
        .span = span, .id = ++importer->call_count, .function = use->function, .depth = is_nested};
    if (torch_profile_has_work(importer->profile, given->correlation))
        remember_issuer(importer, &(struct issuer){given->correlation, event.call.id, span,
                                                   use->meaning.role == CALL_REPLAYS_GRAPH});
    else
        event.call.outcome = outcome_without_work(importer, use->meaning);
    trace_writer_add(importer->writer, &event);
    write_dependency(importer, &event.call, given->correlation, use->meaning.role);
}

/* Without the ids of newer files, all that one call path replays counts as one graph. */
static void place_in_graph(struct importer *importer, uint32_t given, struct trace_work *work)
{
    uint64_t key = given && given != NONE32 ? (uint64_t)given << 32 : work->span.path;
    uint32_t number = (uint32_t)map_get(&importer->graphs, key);
    if (!number) {
        struct trace_graph graph = {(uint32_t)importer->graphs.count + 1, work->span.path};
        number = definitions_add(importer->definitions, TRACE_GRAPH, &graph);
        map_put(&importer->graphs, key, number);
    }
    work->graph = number;
    work->span.path =
        definitions_enter_graph(importer->definitions, work->span.path, number, false);
}

static void describe_work(struct importer *importer, const struct torch_event *given,
                          struct trace_work *work)
{
    work->queue = queue_of(importer, given->device, given->stream, given->context);
    work->bytes = given->is_collective ? NONE64 : given->bytes;
    work->shape = unknown_launch_shape;
    if (given->kind == TORCH_COPY) {
        work->kind = WORK_COPY;
        torch_describe_copy(torch_profile_name(importer->profile, given->name), work);
    } else if (given->kind == TORCH_FILL) {
        work->kind = WORK_FILL;
        work->direction = DIRECTION_SET;
    } else {
        work->kind = WORK_KERNEL;
        work->name = use_of(importer, given->name)->string;
        memcpy(work->shape.grid, given->grid, sizeof(given->grid));
        memcpy(work->shape.block, given->block, sizeof(given->block));
        work->shape.registers = given->registers;
        /* Kineto gives only their sum. */
        work->shape.static_shared_bytes = given->shared_bytes;
        work->shape.dynamic_shared_bytes = given->shared_bytes == NONE32 ? NONE32 : 0;
    }
}

/* FNV-1a of the process group's name. It is stored, and must agree between imports. */
static uint64_t communicator_of(const char *group)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *group; group++)
        hash = (hash ^ (uint8_t)*group) * UINT64_C(0x100000001b3);
    return hash;
}

static void write_collective(struct importer *importer, const struct torch_event *given,
                             const struct issuer *issuer)
{
    struct collective what = unknown_collective;
    const char *group = torch_profile_name(importer->profile, given->group);
    if (*group)
        what.communicator = communicator_of(group);
    what.operation = given->operation;
    what.ranks = given->group_size;
    what.bytes = given->bytes;
    /* PyTorch gives the whole input, and NCCL one rank's piece. */
    if (what.operation == COLLECTIVE_REDUCE_SCATTER || what.operation == COLLECTIVE_ALL_TO_ALL)
        what.bytes = what.bytes != NONE64 && what.ranks && what.ranks != NONE32
                         ? what.bytes / what.ranks
                         : NONE64;
    struct trace_event event = {.kind = TRACE_COLLECTIVE};
    event.collective = (struct trace_collective){issuer->span, issuer->call, what};
    event.span.end = event.span.start;
    trace_writer_add(importer->writer, &event);
}

static void write_work(struct importer *importer, const struct torch_event *given)
{
    const struct torch_profile *profile = importer->profile;
    uint64_t place = map_get(&importer->issuer_places, given->correlation);
    struct issuer issuer = {.span.start = profile->base_time + profile->first_start};
    if (place)
        issuer = importer->issuers.items[place - 1];
    importer->has_work = true;
    importer->losses[LOSS_WORK_WITHOUT_CALL] += !place;
    importer->losses[LOSS_UNTIMED_WORK] += given->is_untimed;

    struct trace_event event = {.kind = TRACE_WORK};
    struct trace_work *work = &event.work;
    *work = (struct trace_work){.span = issuer.span, .call = issuer.call};
    if (given->is_untimed) {
        work->span.state = EVENT_UNTIMED;
        work->span.end = NONE64;
    } else {
        work->span.start = profile->base_time + given->start;
        work->span.end = profile->base_time + given->end;
    }
    describe_work(importer, given, work);
    if (given->is_collective && place && !issuer.is_replay)
        write_collective(importer, given, &issuer);
    if (issuer.is_replay)
        place_in_graph(importer, given->graph, work);
    trace_writer_add(importer->writer, &event);
}

static void write_memory(struct importer *importer, const struct torch_event *given)
{
    struct trace_event event = {.kind = given->is_free ? TRACE_FREE : TRACE_ALLOCATION};
    event.memory = (struct trace_memory){
        .span = torch_threads_span(&importer->threads, given),
        .address = given->correlation == NONE64 ? 0 : given->correlation,
        .bytes = given->bytes,
        .device = device_of(importer, given->device),
        .memory_kind = MEMORY_DEVICE,
    };
    trace_writer_add(importer->writer, &event);
}

static void write_event(const void *item, void *context)
{
    struct importer *importer = context;
    const struct torch_event *given = item;
    if (given->kind < TORCH_CALL)
        torch_threads_open(&importer->threads, given);
    if (given->kind == TORCH_REGION) {
        struct trace_event event = {.kind = TRACE_REGION};
        event.span = torch_threads_span(&importer->threads, given);
        trace_writer_add(importer->writer, &event);
    } else if (given->kind == TORCH_CALL) {
        write_call(importer, given);
    } else if (given->kind == TORCH_MEMORY) {
        write_memory(importer, given);
    } else if (given->kind >= TORCH_KERNEL) {
        write_work(importer, given);
    }
}

static void write_doubts(struct importer *importer, const char *path,
                         const struct import_target *target)
{
    static const struct trace_notice cut = {
        "import-cut",
        "the file was cut off, and only its whole events were read. Kernels come last in it, so "
        "they are the first to be missing. If it is a copy, copy it again.",
        SEVERITY_INCOMPLETE};
    static const struct trace_notice lines = {
        "import-lines",
        "torch.profiler gives the line where each Python function begins, not that of its call. "
        "`kernpath record` gives the call's.",
        SEVERITY_WARNING};
    static const struct trace_notice no_work = {
        "import-no-work",
        "the profile has no kernels or copies. torch.profiler records them with "
        "ProfilerActivity.CUDA or XPU among its activities.",
        SEVERITY_WARNING};
    if (!importer->has_work && !importer->profile->is_cut)
        trace_writer_add_notice(importer->writer, &no_work);
    if (importer->profile->is_cut) {
        trace_writer_add_notice(importer->writer, &cut);
        target->warn(path, cut.message);
    }
    trace_writer_add_property(importer->writer, &(struct trace_property){PROPERTY_NO_RESULTS, "1"});
    if (importer->threads.has_python)
        trace_writer_add_notice(importer->writer, &lines);
    importer->losses[LOSS_UNREADABLE_RECORD] = importer->profile->unreadable;
    for (size_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        import_write_loss(importer->writer, cause, importer->losses[cause]);
}

static void importer_deinit(struct importer *importer)
{
    torch_threads_deinit(&importer->threads);
    free(importer->uses);
    free(importer->issuers.items);
    map_deinit(&importer->issuer_places);
    map_deinit(&importer->devices);
    map_deinit(&importer->graphs);
    trace_writer_destroy(importer->writer);
}

static struct error *torch_import(const char *path, const struct import_target *target)
{
    CLEANUP(torch_profile_deinit) struct torch_profile profile;
    TRY(torch_profile_read(path, target->directory, &profile));

    struct trace_identity identity = {
        .host = torch_profile_name(&profile, profile.host),
        .pid = profile.pid,
        .rank = profile.rank,
        .start_time = profile.base_time + profile.first_start,
    };
    struct trace_writer *writer;
    TRY(import_create_writer(path, target, identity, &writer));
    if (profile.ranks != NONE32) {
        AUTO_FREE char *ranks = xasprintf("%" PRIu32, profile.ranks);
        trace_writer_add_property(writer, &(struct trace_property){PROPERTY_RANKS, ranks});
    }
    struct definitions *definitions = trace_writer_definitions(writer);
    CLEANUP(importer_deinit)
    struct importer importer = {
        .profile = &profile,
        .writer = writer,
        .definitions = definitions,
        .threads = {.profile = &profile, .definitions = definitions},
        .uses = xcalloc(profile.names.count + 1, sizeof(struct use)),
    };
    TRY(sorter_visit(profile.events, write_event, &importer));
    write_doubts(&importer, path, target);
    uint64_t end = profile.base_time + profile.last_end;
    return trace_writer_flush(writer, &(struct trace_status){end, NONE64, PROCESS_ENDED, NONE64});
}

const struct import_format torch_import_format = {
    .name = "torch",
    .summary = "the JSON of torch.profiler's export_chrome_trace()",
    .key = "traceEvents",
    .takes_array = true,
    .read = torch_import,
};
