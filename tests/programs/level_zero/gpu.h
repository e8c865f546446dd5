/* Short ways to say what the scenes do. Any failure ends the program with status 1. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "doubles/level_zero/newer.h"

#define CHECK(call) check_result(call, #call)
#define EXPECT(condition) check_result((condition) ? 0 : ZE_RESULT_ERROR_UNKNOWN, #condition)
/* A function that only newer loaders have. */
#define NEWER(type, name) ((type *)find_newer(#name))

#define FOREVER UINT64_MAX

enum {
    POOL_HIDDEN = 0,
    POOL_VISIBLE = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
    POOL_TIMED = POOL_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
};

enum order {
    ANY_ORDER,
    IN_ORDER
};

struct scene {
    const char *name;
    void (*play)(long number);
};

/* Each ends in a zeroed entry. */
extern const struct scene immediate_scenes[], regular_scenes[], counter_scenes[], memory_scenes[],
    process_scenes[], hang_scenes[], violation_scenes[];

/* What the functions below work on. */
extern struct gpu {
    ze_driver_handle_t driver;
    ze_device_handle_t devices[8], device;
    uint32_t device_count;
    ze_context_handle_t context;
    /* The queue group of new lists and queues. */
    uint32_t group;
} gpu;

void check_result(ze_result_t result, const char *call);
void *find_newer(const char *name);

/* Returns false where there is no device. */
bool gpu_find(void);
void gpu_open(void);
/* Destroys all that the `make` functions made, newest first, and then the context. */
void gpu_close(void);
/* Destroys one of those things now. */
void destroy(void *handle);

ze_kernel_handle_t make_kernel(const char *name);
ze_command_list_handle_t make_immediate_list(enum order order);
ze_command_list_handle_t make_regular_list(enum order order);
ze_command_queue_handle_t make_queue(void);
ze_fence_handle_t make_fence(ze_command_queue_handle_t queue);
/* Each event has a pool of its own. */
ze_event_handle_t make_event(ze_event_pool_flags_t flags);
ze_event_handle_t make_counter_event(ze_event_pool_flags_t flags);
void *make_memory(ze_memory_type_t type, size_t bytes);

/* The double takes a microsecond a group. `signal` and `wait` may be NULL. */
void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, uint32_t microseconds,
            ze_event_handle_t signal, ze_event_handle_t wait);
/* Waits for an immediate list with a barrier, as old loaders require. */
void finish(ze_command_list_handle_t list);
void execute(ze_command_queue_handle_t queue, ze_command_list_handle_t list,
             ze_fence_handle_t fence);
/* Prints whether it is signaled. */
void show_event(const char *label, ze_event_handle_t event);
/* Prints how many ticks lie between the timestamps. */
void show_ticks(const char *label, ze_kernel_timestamp_result_t timestamps);
void show_event_ticks(const char *label, ze_event_handle_t event);
