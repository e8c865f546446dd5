/* PyTorch's observer interface, at::RecordFunction, as C sees it. The agent links nothing of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An at::RecordFunction: one operator, autograd node or range, for as long as it runs. */
struct torch_guard;

/* An at::ObserverContext. PyTorch deletes it through its table of virtual functions. */
struct torch_context {
    const struct torch_context_class {
        void (*destruct)(struct torch_context *context);
        void (*destruct_and_free)(struct torch_context *context);
    } * class;
};

enum torch_scope {
    TORCH_SCOPE_OPERATOR = 0,
    TORCH_SCOPE_NODE = 1,
    TORCH_SCOPE_RANGE = 7,
    TORCH_SCOPE_COUNT = 10,
};

/* An at::RecordFunctionCallback. */
struct torch_observer {
    /* In C++ it returns a unique_ptr: it fills in `result`, perhaps with NULL, and returns that. */
    struct torch_context **(*begin)(struct torch_context **result, const struct torch_guard *guard);
    void (*end)(const struct torch_guard *guard, struct torch_context *context);
    double probability;
    bool scopes[TORCH_SCOPE_COUNT];
    bool needs_inputs, needs_outputs, needs_ids;
};

struct torch_library {
    uint64_t (*observe_all_threads)(struct torch_observer observer);
    const char *(*name_of)(const struct torch_guard *guard);
    /* It ends whenever some work is done, and not where it began. */
    bool (*is_asynchronous)(const struct torch_guard *guard);
    /* The calling thread's number, and the sequence number that its next autograd node will get. */
    uint64_t (*thread_number)(void);
    uint64_t (*next_sequence)(void);

    /* In words: within a guard, and within a c10::TensorImpl. */
    size_t sequence_at, creator_at, sizes_at;
    const uint64_t *undefined_tensor;
};

enum torch_verdict {
    /* It is not loaded, or cannot be examined now. */
    TORCH_ABSENT,
    TORCH_UNSUPPORTED,
    TORCH_SUPPORTED,
};

/* It takes the loader's lock. For TORCH_UNSUPPORTED, `reason` says what is different. */
enum torch_verdict torch_library_open(struct torch_library *library, const char **reason);

/* A node's sequence number, and the number of the thread that made the node. */
struct torch_node {
    uint64_t sequence, creator;
};

struct torch_node torch_node_of(const struct torch_library *library,
                                const struct torch_guard *guard);

/*
 * Only while an operator begins. For each tensor among its inputs, writes the number of dimensions
 * and then the sizes, `length` words in all. False if a tensor did not fit.
 */
bool torch_read_shapes(const struct torch_library *library, const struct torch_guard *guard,
                       uint64_t *shapes, size_t capacity, uint32_t *length);
