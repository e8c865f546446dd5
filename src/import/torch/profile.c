#include "import/torch/profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/prefix.h"
#include "import/torch/fields.h"
#include "import/torch/names.h"

enum {
    RUN_EVENTS = 1 << 15,
    /* Times are in microseconds in every version, with three decimals since PyTorch 2.4. */
    MICROSECOND_SCALE = 3,
    DEVICE_TYPE_CPU = 0,
};

/* A device's clock can run ahead of the host's, but work must be visited after its call. */
#define CLOCK_ALLOWANCE_NS (200 * NS_PER_MS)

static const struct category {
    const char *name;
    enum torch_kind kind;
    enum source source;
} categories[] = {
    {"cpu_op", TORCH_OPERATOR, 0},
    {"python_function", TORCH_PYTHON, 0},
    {"cuda_runtime", TORCH_CALL, SOURCE_CUDA},
    {"kernel", TORCH_KERNEL, 0},
    {"cuda_driver", TORCH_CALL, SOURCE_CUDA},
    {"gpu_memcpy", TORCH_COPY, 0},
    {"gpu_memset", TORCH_FILL, 0},
    {"user_annotation", TORCH_REGION, 0},
    {"cuda_sync", TORCH_SYNC, 0},
    {"xpu_runtime", TORCH_CALL, SOURCE_SYCL_ADAPTER},
    {"xpu_driver", TORCH_CALL, SOURCE_LEVEL_ZERO},
    /* PyTorch 1. */
    {"Operator", TORCH_OPERATOR, 0},
    {"Runtime", TORCH_CALL, SOURCE_CUDA},
    {"Kernel", TORCH_KERNEL, 0},
    {"Memcpy", TORCH_COPY, 0},
    {"Memset", TORCH_FILL, 0},
};

static uint64_t order_of(const struct torch_event *event)
{
    return event->start + (event->kind >= TORCH_KERNEL ? CLOCK_ALLOWANCE_NS : 0);
}

#define ORDER_BY(left, right)                                                                      \
    if ((left) != (right))                                                                         \
    return (left) < (right) ? -1 : 1

/* What encloses comes first. Older files round to microseconds, so ties are common. */
static int compare_events(const void *left, const void *right)
{
    const struct torch_event *a = left, *b = right;
    ORDER_BY(order_of(a), order_of(b));
    ORDER_BY(a->kind >= TORCH_CALL, b->kind >= TORCH_CALL);
    ORDER_BY(b->end, a->end);
    ORDER_BY(a->kind, b->kind);
    ORDER_BY(a->number, b->number);
    return 0;
}

static uint64_t number_of(const struct fields *fields, enum field field)
{
    return decimal_parse(fields_text(fields, field), 0);
}

static uint32_t small_number_of(const struct fields *fields, enum field field)
{
    return (uint32_t)MIN_OF(number_of(fields, field), (uint64_t)NONE32);
}

/* PyTorch 1 writes such labels as "stream 7", and a thread's can be wider than a tid. */
static uint32_t label_of(const struct fields *fields, enum field field)
{
    const char *text = fields_text(fields, field);
    while (*text && (*text < '0' || *text > '9'))
        text++;
    return (uint32_t)decimal_parse(text, 0);
}

static uint32_t add_name(struct torch_profile *profile, const char *text, size_t length)
{
    return length ? intern_add(&profile->names, text, length, NULL) : 0;
}

static uint32_t name_of(struct torch_profile *profile, const struct fields *fields,
                        enum field field)
{
    const char *text = fields_text(fields, field);
    return add_name(profile, text, strlen(text));
}

/* Their names hold addresses, and the operator inside says more. */
static bool is_built_in(const char *name)
{
    return has_prefix(name, "<built-in ") && !has_prefix(name, TORCH_BACKWARD_PREFIX);
}

static struct category category_of(const struct fields *fields)
{
    const char *phase = fields_text(fields, FIELD_PHASE), *name = fields_text(fields, FIELD_NAME);
    if (*phase == 'M' && strcmp(name, "thread_name") == 0)
        return (struct category){.kind = TORCH_METADATA};
    if (*phase == 'i' && (strcmp(name, "[memory]") == 0 || strcmp(name, "[OutOfMemory]") == 0) &&
        number_of(fields, FIELD_DEVICE_TYPE) != DEVICE_TYPE_CPU)
        return (struct category){.kind = TORCH_MEMORY};
    const char *category = fields_text(fields, FIELD_CATEGORY);
    for (size_t i = 0; i < ARRAY_LENGTH(categories) && *phase == 'X'; i++) {
        if (*category == *categories[i].name && strcmp(category, categories[i].name) == 0)
            return categories[i];
    }
    return (struct category){.kind = TORCH_IGNORED};
}

/* From "thread 4037 (pt_main_thread)". The last of several counts. */
static void take_thread_name(struct torch_profile *profile, const struct fields *fields)
{
    const char *text = fields_text(fields, FIELD_ARGUMENT_NAME), *open = strchr(text, '(');
    uint32_t name = open && has_prefix(text, "thread ")
                        ? add_name(profile, open + 1, strcspn(open + 1, ")"))
                        : 0;
    if (name)
        map_put(&profile->thread_names, label_of(fields, FIELD_TID), name);
}

static void put_copy(struct map *map, uint64_t key, const void *value, size_t size)
{
    free(map_pointer_of(map_get(map, key)));
    map_put(map, key, map_value_of(memcpy(xmalloc(size), value, size)));
}

static void take_sync(struct torch_profile *profile, const struct fields *fields)
{
    uint64_t signal = number_of(fields, FIELD_SIGNAL_CORRELATION);
    bool is_of_stream = strcmp(fields_text(fields, FIELD_NAME), "Stream Wait Event") == 0;
    struct torch_sync sync = {
        .kind = is_of_stream ? DEPENDENCY_QUEUE_WAITS : DEPENDENCY_HOST_WAITS,
        .event = signal == NONE64 ? 0 : (uint32_t)signal,
        .device = small_number_of(fields, FIELD_DEVICE),
        .stream = small_number_of(fields, FIELD_STREAM),
        .context = small_number_of(fields, FIELD_CONTEXT),
    };
    put_copy(&profile->syncs, number_of(fields, FIELD_CORRELATION), &sync, sizeof(sync));
    sync.kind = DEPENDENCY_SIGNAL;
    sync.stream = small_number_of(fields, FIELD_SIGNAL_STREAM);
    if (sync.event)
        put_copy(&profile->syncs, signal, &sync, sizeof(sync));
}

static void read_collective(struct torch_profile *profile, const struct fields *fields,
                            struct torch_event *event)
{
    event->is_collective = true;
    event->operation = torch_collective_operation(fields_text(fields, FIELD_COLLECTIVE));
    event->group = name_of(profile, fields, FIELD_GROUP);
    event->group_size = small_number_of(fields, FIELD_GROUP_SIZE);
    uint64_t elements = number_of(fields, FIELD_ELEMENTS);
    uint32_t size = torch_element_size(fields_text(fields, FIELD_ELEMENT_TYPE));
    event->bytes = size && elements < NONE64 / size ? elements * size : NONE64;
}

static void read_work(struct torch_profile *profile, const struct fields *fields,
                      struct torch_event *event)
{
    event->device = small_number_of(fields, FIELD_DEVICE);
    event->stream = small_number_of(fields, FIELD_STREAM);
    if (event->device == NONE32)
        event->device = label_of(fields, FIELD_PID);
    if (event->stream == NONE32)
        event->stream = event->tid;
    event->context = small_number_of(fields, FIELD_CONTEXT);
    event->graph = small_number_of(fields, FIELD_GRAPH);
    event->bytes = number_of(fields, FIELD_BYTES);
    event->registers = small_number_of(fields, FIELD_REGISTERS);
    event->shared_bytes = small_number_of(fields, FIELD_SHARED_BYTES);
    for (int i = 0; i < 3; i++) {
        event->grid[i] = small_number_of(fields, FIELD_GRID + i);
        event->block[i] = small_number_of(fields, FIELD_BLOCK + i);
    }
    if (event->kind == TORCH_KERNEL && *fields_text(fields, FIELD_COLLECTIVE))
        read_collective(profile, fields, event);
    uint64_t word = event->correlation / 64, bit = UINT64_C(1) << event->correlation % 64;
    if (event->correlation != NONE64)
        map_put(&profile->worked, word, map_get(&profile->worked, word) | bit);
}

/* A free has a negative size, and a failure no address. */
static void read_memory(const struct fields *fields, struct torch_event *event)
{
    const char *bytes = fields_text(fields, FIELD_BYTES);
    event->is_free = *bytes == '-';
    event->bytes = decimal_parse(bytes + event->is_free, 0);
    event->correlation = number_of(fields, FIELD_ADDRESS);
    event->device = small_number_of(fields, FIELD_DEVICE);
}

/* Correlations are unique only within a process. */
static struct error *check_pid(struct torch_profile *profile, const struct fields *fields)
{
    uint32_t pid = label_of(fields, FIELD_PID);
    if (profile->pid != NONE32 && pid != profile->pid)
        return error_create("it has the calls of several processes (%" PRIu32 " and %" PRIu32
                            "); import the files that it was merged from",
                            profile->pid, pid);
    profile->pid = pid;
    return NULL;
}

/* Steps are one region, whatever their numbers. PyTorch 1 calls them operators. */
static void name_event(struct torch_profile *profile, const struct fields *fields,
                       struct torch_event *event)
{
    static const char step[] = REGION_PROFILER_STEP "#";
    if (event->kind <= TORCH_OPERATOR && has_prefix(fields_text(fields, FIELD_NAME), step)) {
        event->kind = TORCH_REGION;
        event->name = add_name(profile, step, strlen(step) - 1);
    } else {
        event->name = name_of(profile, fields, FIELD_NAME);
    }
}

static struct error *take_timed(struct torch_profile *profile, const struct fields *fields,
                                struct category category)
{
    uint64_t start = decimal_parse(fields_text(fields, FIELD_START), MICROSECOND_SCALE);
    uint64_t duration = category.kind == TORCH_MEMORY
                            ? 0
                            : decimal_parse(fields_text(fields, FIELD_DURATION), MICROSECOND_SCALE);
    if (start == NONE64 || duration == NONE64) {
        profile->unreadable++;
        return NULL;
    }
    struct torch_event event = {
        .start = start,
        .end = start + duration,
        .number = profile->event_count++,
        .correlation = number_of(fields, FIELD_CORRELATION),
        .tid = label_of(fields, FIELD_TID),
        .kind = category.kind,
        .source = category.source,
    };
    name_event(profile, fields, &event);
    if (event.kind >= TORCH_KERNEL)
        read_work(profile, fields, &event);
    else if (event.kind == TORCH_MEMORY)
        read_memory(fields, &event);
    else if (event.kind == TORCH_CALL)
        TRY(check_pid(profile, fields));
    /* Kineto writes work that has no times at time 0. */
    if (event.start || event.end || event.kind < TORCH_KERNEL) {
        profile->first_start = MIN_OF(profile->first_start, event.start);
        profile->last_end = MAX_OF(profile->last_end, event.end);
    } else {
        event.start = event.end = NONE64 - CLOCK_ALLOWANCE_NS;
        event.is_untimed = true;
    }
    return sorter_add(profile->events, &event);
}

static struct error *take_event(struct torch_profile *profile, const struct fields *fields)
{
    struct category category = category_of(fields);
    if (category.kind == TORCH_METADATA)
        take_thread_name(profile, fields);
    else if (category.kind == TORCH_SYNC)
        take_sync(profile, fields);
    else if (category.kind != TORCH_IGNORED &&
             !(category.kind == TORCH_PYTHON && is_built_in(fields_text(fields, FIELD_NAME))))
        return take_timed(profile, fields, category);
    return NULL;
}

static void take_device(struct torch_profile *profile, const struct fields *fields)
{
    struct torch_device device = {name_of(profile, fields, FIELD_NAME), unknown_device_limits};
    struct device_limits *limits = &device.limits;
    limits->memory_bytes = number_of(fields, FIELD_MEMORY);
    limits->compute_major = number_of(fields, FIELD_MAJOR);
    limits->compute_minor = number_of(fields, FIELD_MINOR);
    limits->units = number_of(fields, FIELD_UNITS);
    limits->warp_size = number_of(fields, FIELD_WARP_SIZE);
    limits->threads_per_block = number_of(fields, FIELD_THREADS_PER_BLOCK);
    limits->registers_per_unit = number_of(fields, FIELD_REGISTERS_PER_UNIT);
    limits->shared_bytes_per_unit = number_of(fields, FIELD_SHARED_BYTES_PER_UNIT);
    uint64_t threads = number_of(fields, FIELD_THREADS_PER_UNIT);
    if (threads != NONE64 && limits->warp_size && limits->warp_size != NONE64)
        limits->warps_per_unit = threads / limits->warp_size;
    put_copy(&profile->devices, small_number_of(fields, FIELD_DEVICE), &device, sizeof(device));
}

static struct error *take_file(struct torch_profile *profile, const struct fields *fields)
{
    if (!profile->event_count)
        return error_create("the file ends with no operator, call or kernel of torch.profiler in "
                            "it; 'kernpath help import' lists the formats");
    uint64_t base_time = number_of(fields, FIELD_BASE_TIME);
    profile->base_time = base_time == NONE64 ? 0 : base_time;
    profile->rank = small_number_of(fields, FIELD_RANK);
    profile->ranks = small_number_of(fields, FIELD_RANKS);
    profile->host = name_of(profile, fields, FIELD_HOST);
    profile->first_start = MIN_OF(profile->first_start, profile->last_end);
    return NULL;
}

static struct error *take_object(enum object_kind kind, const struct fields *fields, void *profile)
{
    if (kind == OBJECT_EVENT)
        return take_event(profile, fields);
    if (kind == OBJECT_FILE)
        return take_file(profile, fields);
    take_device(profile, fields);
    return NULL;
}

struct error *torch_profile_read(const char *path, const char *folder,
                                 struct torch_profile *profile)
{
    *profile = (struct torch_profile){
        .events = sorter_create(sizeof(struct torch_event), RUN_EVENTS, compare_events, folder),
        .first_start = NONE64,
        .pid = NONE32,
    };
    return fields_read(path, take_object, profile, &profile->is_cut);
}

void torch_profile_deinit(struct torch_profile *profile)
{
    sorter_destroy(profile->events);
    intern_deinit(&profile->names);
    map_deinit_freeing(&profile->devices);
    map_deinit_freeing(&profile->syncs);
    map_deinit(&profile->thread_names);
    map_deinit(&profile->worked);
}
