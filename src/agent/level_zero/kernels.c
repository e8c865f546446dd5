#include "agent/level_zero/kernels.h"

#include <string.h>

#include "agent/define.h"
#include "agent/level_zero/objects.h"

struct kernel {
    uint32_t name;
    /* All but the grid. */
    struct launch_shape shape;
};

static struct map kernels;

uint32_t l0_kernel_name(ze_kernel_handle_t handle)
{
    const struct kernel *kernel = l0_object_find(&kernels, handle);
    return kernel ? kernel->name : 0;
}

void l0_after_kernel_create(struct l0_call *call)
{
    if (!l0_call_succeeded(call))
        return;
    const ze_kernel_create_params_t *parameters = call->parameters;
    ze_kernel_handle_t handle = **parameters->pphKernel;
    free(l0_object_take(&kernels, handle));
    struct kernel *kernel = l0_object_add(&kernels, handle, sizeof(*kernel));
    if (!kernel)
        return;
    kernel->name = define_string((*parameters->pdesc)->pKernelName);
    kernel->shape = unknown_launch_shape;
    ze_kernel_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    if (ze.zeKernelGetProperties(handle, &properties) == ZE_RESULT_SUCCESS) {
        kernel->shape.static_shared_bytes = properties.localMemSize;
        kernel->shape.local_bytes = properties.privateMemSize + properties.spillMemSize;
    }
}

void l0_after_set_group_size(struct l0_call *call)
{
    struct kernel *kernel = l0_object_find(&kernels, L0_ARGUMENT(call, 0, ze_kernel_handle_t));
    for (size_t axis = 0; kernel && l0_call_succeeded(call) && axis < 3; axis++)
        kernel->shape.block[axis] = L0_ARGUMENT(call, 1 + axis, uint32_t);
}

void l0_before_kernel_destroy(struct l0_call *call)
{
    free(l0_object_take(&kernels, L0_ARGUMENT(call, 0, ze_kernel_handle_t)));
}

void l0_describe_indirect_launch(const struct l0_call *call, struct wire_work *work)
{
    const struct kernel *kernel =
        l0_object_find(&kernels, L0_ARGUMENT(call, 1, ze_kernel_handle_t));
    work->kind = WORK_KERNEL;
    if (kernel) {
        work->name = kernel->name;
        work->shape = kernel->shape;
    }
}

void l0_describe_launch(const struct l0_call *call, struct wire_work *work)
{
    l0_describe_indirect_launch(call, work);
    const ze_group_count_t *counts = L0_ARGUMENT(call, 2, const ze_group_count_t *);
    if (counts)
        memcpy(work->shape.grid, counts, sizeof(work->shape.grid));
}

void l0_describe_launch_with_sizes(const struct l0_call *call, struct wire_work *work)
{
    l0_describe_indirect_launch(call, work);
    memcpy(work->shape.grid, &L0_ARGUMENT(call, 2, ze_group_count_t), sizeof(work->shape.grid));
    memcpy(work->shape.block, &L0_ARGUMENT(call, 3, newer_ze_group_size_t),
           sizeof(work->shape.block));
}

void l0_describe_batch(const struct l0_call *call, struct wire_work *work)
{
    (void)call;
    work->kind = WORK_GRAPH;
}
