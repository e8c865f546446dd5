/*
 * PyTorch's profiler modes would have to be switched on from Python, thread by thread; they shut
 * out the program's own profiler, and format a text for each operator. An observer does none of
 * that, but is a C++ interface with no stable layout. So no offset is taken on trust. They are
 * found in objects whose contents are known, and a trial observer, which is never called, shows
 * that PyTorch reads struct torch_observer as it is meant.
 */
#include "agent/torch/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/macros.h"

enum {
    /* Several times a guard's size, and less than a TensorImpl's. */
    GUARD_WORDS = 512,
    TENSOR_WORDS = 22,
    /* From a guard's sequence number to its debug handle: without keyword inputs, and with. */
    SHORT_DISTANCE = 9,
    LONG_DISTANCE = 16,
    /* The creator's number, a handle and a flag come before the debug handle. */
    CREATOR_TO_DEBUG_HANDLE = 3,
    MAX_INLINE_DIMENSIONS = 5,
    TAG_TENSOR = 1,
};

/* A c10::IValue. */
struct torch_value {
    const uint64_t *tensor;
    uint32_t tag;
};

struct trial_functions {
    uint64_t (*observe_this_thread)(struct torch_observer observer);
    void (*remove_observer)(uint64_t handle);
    bool (*is_observing_enabled)(void);
    void (*construct_guard)(uint64_t *guard, uint8_t scope);
    void (*destruct_guard)(uint64_t *guard);
};

static bool find_symbols(void *handle, struct torch_library *library, struct trial_functions *trial)
{
    const struct {
        void *member;
        const char *name;
    } symbols[] = {
        {&library->observe_all_threads, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"},
        {&library->name_of, "_ZNK2at14RecordFunction4nameEv"},
        {&library->is_asynchronous, "_ZNK2at14RecordFunction7isAsyncEv"},
        {&library->thread_number, "_ZN2at14RecordFunction15currentThreadIdEv"},
        {&library->next_sequence, "_ZN2at15sequence_number4peekEv"},
        {&library->undefined_tensor, "_ZN3c1019UndefinedTensorImpl10_singletonE"},
        {&trial->observe_this_thread,
         "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE"},
        {&trial->remove_observer, "_ZN2at14removeCallbackEm"},
        {&trial->is_observing_enabled, "_ZN2at23isRecordFunctionEnabledEv"},
        {&trial->construct_guard, "_ZN2at14RecordFunctionC1ENS_11RecordScopeE"},
        {&trial->destruct_guard, "_ZN2at14RecordFunctionD1Ev"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(symbols); i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address)
            return false;
        memcpy(symbols[i].member, &address, sizeof(address));
    }
    return true;
}

/* The place of the first run of words that equals `wanted`, or `count`. */
static size_t find_words(const uint64_t *words, size_t count, const uint64_t *wanted, size_t length)
{
    for (size_t i = 0; i + length <= count; i++)
        if (memcmp(words + i, wanted, length * sizeof(*wanted)) == 0)
            return i;
    return count;
}

/* The words of a new guard. It has called no observer, but has copied those of its scope. */
static void copy_new_guard(const struct trial_functions *trial, enum torch_scope scope,
                           uint64_t *copy)
{
    static _Alignas(16) uint64_t guard[GUARD_WORDS];
    memset(guard, 0, sizeof(guard));
    trial->construct_guard(guard, scope);
    memcpy(copy, guard, sizeof(guard));
    trial->destruct_guard(guard);
}

static struct torch_context **begin_nothing(struct torch_context **result,
                                            const struct torch_guard *guard)
{
    (void)guard;
    *result = NULL;
    return result;
}

static void end_nothing(const struct torch_guard *guard, struct torch_context *context)
{
    (void)guard;
    (void)context;
}

/* After its observers a guard has its thread's number, then bytes for its scope and their needs. */
static bool has_trial_observer(const struct torch_library *library, const uint64_t *guard)
{
    const uint64_t pair[] = {(uintptr_t)begin_nothing, (uintptr_t)end_nothing};
    const uint16_t range_with_inputs = TORCH_SCOPE_RANGE | 1 << 8;
    for (size_t i = find_words(guard, GUARD_WORDS, pair, 2); i + 1 < GUARD_WORDS; i++)
        if (guard[i] == library->thread_number())
            return (uint16_t)guard[i + 1] == range_with_inputs;
    return false;
}

/* Two members of a new guard are -1: the sequence number, and later the debug handle. */
static bool find_guard_members(struct torch_library *library, const uint64_t *guard)
{
    const uint64_t none = UINT64_MAX;
    size_t sequence = library->sequence_at = find_words(guard, GUARD_WORDS, &none, 1);
    if (sequence + LONG_DISTANCE >= GUARD_WORDS)
        return false;
    size_t distance = 1 + find_words(guard + sequence + 1, LONG_DISTANCE, &none, 1);
    library->creator_at = sequence + distance - CREATOR_TO_DEBUG_HANDLE;
    return distance == SHORT_DISTANCE || distance == LONG_DISTANCE;
}

/* The undefined tensor has one dimension, of size 0 and stride 1, in room for five of each. */
static bool find_tensor_sizes(struct torch_library *library)
{
    static const uint64_t sizes_and_strides[] = {1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0};
    library->sizes_at = find_words(library->undefined_tensor, TENSOR_WORDS, sizes_and_strides,
                                   ARRAY_LENGTH(sizes_and_strides));
    return library->sizes_at < TENSOR_WORDS;
}

/* NULL if all is as expected. */
static const char *examine(struct torch_library *library, const struct trial_functions *trial)
{
    static uint64_t guard[GUARD_WORDS];
    uint64_t handle = trial->observe_this_thread((struct torch_observer){
        .begin = begin_nothing,
        .end = end_nothing,
        .probability = 1,
        .scopes[TORCH_SCOPE_RANGE] = true,
        .needs_inputs = true,
    });
    copy_new_guard(trial, TORCH_SCOPE_RANGE, guard);
    trial->remove_observer(handle);
    if (!has_trial_observer(library, guard))
        return "its RecordFunctionCallback has an unknown layout";
    if (!find_guard_members(library, guard))
        return "its RecordFunction has an unknown layout";
    return find_tensor_sizes(library) ? NULL : "its TensorImpl has an unknown layout";
}

enum torch_verdict torch_library_open(struct torch_library *library, const char **reason)
{
    /* Python loads it with RTLD_LOCAL. The handle stays open, as the functions are kept. */
    void *handle = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    struct trial_functions trial;
    bool has_symbols = handle && find_symbols(handle, library, &trial);
    /* A failed look-up is not the program's to see. */
    dlerror();
    if (!handle || (has_symbols && !trial.is_observing_enabled()))
        return TORCH_ABSENT;
    *reason = has_symbols ? examine(library, &trial) : "it lacks functions of RecordFunction";
    return *reason ? TORCH_UNSUPPORTED : TORCH_SUPPORTED;
}

struct torch_node torch_node_of(const struct torch_library *library,
                                const struct torch_guard *guard)
{
    const uint64_t *words = (const uint64_t *)guard;
    return (struct torch_node){words[library->sequence_at], words[library->creator_at]};
}

/* Not through sizes(), which throws for some kinds of tensor and calls Python for others. */
bool torch_read_shapes(const struct torch_library *library, const struct torch_guard *guard,
                       uint64_t *shapes, size_t capacity, uint32_t *length)
{
    /* The inputs' address and count follow the sequence number. */
    const uint64_t *members = (const uint64_t *)guard + library->sequence_at;
    const struct torch_value *inputs = (const struct torch_value *)members[1];
    *length = 0;
    for (const struct torch_value *input = inputs; input < inputs + members[2]; input++) {
        if (input->tag != TAG_TENSOR || input->tensor == library->undefined_tensor)
            continue;
        const uint64_t *member = input->tensor + library->sizes_at;
        uint64_t dimensions = member[0];
        if (dimensions >= capacity - *length)
            return false;
        const uint64_t *sizes =
            dimensions <= MAX_INLINE_DIMENSIONS ? member + 1 : (const uint64_t *)member[1];
        shapes[(*length)++] = dimensions;
        for (size_t i = 0; i < dimensions; i++)
            shapes[(*length)++] = sizes[i];
    }
    return true;
}
