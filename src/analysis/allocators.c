#include "analysis/allocators.h"

#include <fnmatch.h>

#include "analysis/stack.h"

static const struct allocator pytorch = {
    "PyTorch",
    "torch.cuda.memory._record_memory_history() follows single tensors.",
};

static const struct allocator xla = {
    "XLA",
    "XLA_PYTHON_CLIENT_ALLOCATOR=platform makes each array an allocation of its own.",
};

static const struct allocator cupy = {
    "CuPy",
    "cupy.cuda.set_allocator(None) makes each array an allocation of its own.",
};

/* Modules of native frames, then files for paths that have only Python's frames. */
static const struct {
    const char *pattern;
    const struct allocator *allocator;
} signs[] = {
    {"*/libc10_cuda.so", &pytorch},  {"*/libc10_xpu.so", &pytorch},
    {"*/xla_cuda_plugin.so", &xla},  {"*/libtensorflow_framework.so*", &xla},
    {"*/cupy/cuda/memory.*", &cupy}, {"*-packages/torch/*.py", &pytorch},
    {"*-packages/jax/*.py", &xla},   {"*-packages/cupy/*.py", &cupy},
};

const struct allocator *allocator_of(const struct run *run, uint32_t path)
{
    bool has_native = false;
    for (; path; path = path_parent(run->definitions, path)) {
        struct stack_frame frame = path_frame(run->definitions, path);
        bool is_python = frame.kind == FRAME_PYTHON;
        /* Native code under Python's, as cuBLAS or NCCL, allocates for itself. */
        if (is_python && has_native)
            break;
        has_native |= !is_python;
        const char *file = is_python ? frame.file : frame.module;
        for (size_t i = 0; file && i < ARRAY_LENGTH(signs); i++)
            if (fnmatch(signs[i].pattern, file, 0) == 0)
                return signs[i].allocator;
    }
    return NULL;
}
