/* Memory that the program holds by address: core SVM, and Intel's unified shared memory. */
#pragma once

#include <stdint.h>

#include "base/vocabulary.h"

struct opencl_block {
    uintptr_t start;
    uint64_t size;
    enum memory_kind kind;
    uint32_t device;
};

/* The allocation that `pointer` lies in. For any other address, MEMORY_UNKNOWN of size NONE64. */
struct opencl_block opencl_block_at(const void *pointer);
