/*
 * A test double of a Level Zero driver, for the real loader's ZE_ENABLE_ALT_DRIVERS. It follows the
 * specification, not any hardware, and runs no device code. README.md has its rules and variables.
 *
 * One lock guards everything. It has no thread: each call first brings the devices up to the
 * present. Its functions have the API's names, so the headers check them; exports.map hides them.
 */
#pragma once

#include <level_zero/ze_api.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/macros.h"
#include "newer.h"

#define NEVER UINT64_MAX

/* calls.c */

struct settings {
    uint32_t device_count;
    uint64_t ticks_per_s, first_tick, query_ns;
    uint32_t kernel_bits, global_bits;
    bool reuses_handles, is_lenient, has_log;
};

extern struct settings settings;
/* A call that destroys or frees was made to fail, so its caller is not to blame for a leak. */
extern bool has_refused_a_release;

/* Takes the lock, also when it returns the failure that the test asked for. */
ze_result_t call_enter(const char *function);
void call_leave(const ze_result_t *entered);
/* Lets other threads in for a while. */
void call_pause(uint64_t ns);

/* Says on stderr that the caller broke a rule, and returns an error for it. */
ze_result_t violation(const char *format, ...) PRINTF_LIKE(1, 2);
void log_line(const char *format, ...) PRINTF_LIKE(1, 2);
/* Zeroed. Aborts when memory runs out. */
void *allocate(size_t bytes);
void *duplicate(const void *data, size_t bytes);

#define TRY(...)                                                                                   \
    do {                                                                                           \
        ze_result_t tried = (__VA_ARGS__);                                                         \
        if (tried != ZE_RESULT_SUCCESS)                                                            \
            return tried;                                                                          \
    } while (0)

#define REQUIRE(condition, ...) TRY((condition) ? ZE_RESULT_SUCCESS : violation(__VA_ARGS__))

#define ENTER_AS(function)                                                                         \
    CLEANUP(call_leave) const ze_result_t entered = call_enter(function);                          \
    TRY(entered)

#define ENTER() ENTER_AS(__func__)

/* Fills a structure of properties, but for the caller's type and chain. */
#define ANSWER(type, to, ...)                                                                      \
    (*(to) = (type){.stype = (to)->stype, .pNext = (to)->pNext, __VA_ARGS__})

/* objects.c */

enum kind {
    KIND_driver,
    KIND_device,
    KIND_context,
    KIND_queue,
    KIND_list,
    KIND_fence,
    KIND_pool,
    KIND_event,
    KIND_module,
    KIND_build_log,
    KIND_kernel,
    KIND_COUNT,
};

/* The start of everything that has a handle. */
struct object {
    enum kind kind;
    void *handle;
    /* A fence's queue, an event's pool, a kernel's module, else the context. It must outlive this.
     */
    struct object *parent;
    const struct object *context;
    /* Commands that refer to it and have not ended. */
    uint32_t users;
    uint32_t children;
};

void *object_create(enum kind kind, size_t bytes, struct object *parent);
/* Reports a violation and returns NULL unless the handle is a live one of that kind. */
void *object_find(enum kind kind, const void *handle);
/* Refuses while it is in use or has children. */
ze_result_t object_destroy(struct object *object);

/* Declares `struct type *name`, or returns. */
#define FIND(type, name, handle)                                                                   \
    struct type *(name) = object_find(KIND_##type, handle);                                        \
    if (!(name))                                                                                   \
    return ZE_RESULT_ERROR_INVALID_NULL_HANDLE

struct driver {
    struct object object;
};

struct device {
    struct object object;
    uint32_t index;
};

struct context {
    struct object object;
};

enum {
    LARGEST_GROUP = 1024
};

struct kernel {
    struct object object;
    char name[1024];
    void *first_argument;
};

/* clock.c. The simulation runs on CLOCK_MONOTONIC_RAW. */

void device_clock_start(void);
uint64_t device_clock_now(void);
uint64_t device_clock_global_ticks(const struct device *device, uint64_t time);
ze_kernel_timestamp_result_t device_clock_stamp(const struct device *device, uint64_t start,
                                                uint64_t end);
/* The same instant on CLOCK_REALTIME, as traces have it. */
uint64_t device_clock_to_wall(uint64_t time);

/* events.c */

/* An event's state. A counter-based event gets a new one each time a command is to signal it. */
struct flag {
    uint32_t references;
    /* Commands that have yet to signal it, or to get past it. */
    uint32_t signalers, waiters;
    bool is_set;
    ze_kernel_timestamp_result_t timestamps;
};

struct event_traits {
    bool is_host_visible, has_timestamps;
    /* The kinds of list that a counter-based event serves; 0 for an ordinary event. */
    uint32_t counter_lists;
    /* A bit for each device that can reach it. */
    uint32_t devices;
};

struct event {
    struct object object;
    struct event_traits traits;
    uint32_t index;
    struct flag *flag;
    /* The number of the last capture in which a command was to signal it. */
    uint32_t capture;
};

struct flag *flag_create(void);
struct flag *flag_retain(struct flag *flag);
void flag_release(struct flag *flag);
void flag_set(struct flag *flag, ze_kernel_timestamp_result_t timestamps);
void flag_clear(struct flag *flag);
bool flag_is_set(const void *flag);

/* memory.c */

enum {
    DEVICE_MEMORY_BYTES = 1 << 30
};

/* Whether all of the range is in one allocation of the context. */
bool memory_is_shared_with(const struct object *context, const void *start, size_t bytes);
ze_result_t memory_check_none_left(const struct object *context);

/* append.c */

enum command_kind {
    COMMAND_KERNEL,
    COMMAND_COPY,
    COMMAND_FILL,
    COMMAND_BARRIER,
    COMMAND_SIGNAL,
    COMMAND_WAIT,
    COMMAND_RESET,
    COMMAND_QUERY,
    COMMAND_WRITE_TIME,
    COMMAND_HINT,
};

/* Holds handles, because what they name may be destroyed before a regular list runs. */
struct command {
    enum command_kind kind;
    uint64_t duration;
    ze_event_handle_t signal;
    ze_event_handle_t *waits;
    uint32_t wait_count;

    /* The events that it resets or queries. */
    ze_event_handle_t *subjects;
    uint32_t subject_count;

    ze_kernel_handle_t kernel;
    char *to;
    const char *from;
    /* A copy moves `rows` rows of `bytes`. */
    size_t bytes, rows, to_pitch, from_pitch;
    /* A fill's pattern, or a query's offsets. */
    void *data;
    size_t data_bytes;

    struct command *next;
};

void command_destroy(struct command *command);

/* engines.c */

enum {
    GROUP_COMPUTE,
    GROUP_COPY,
    GROUP_COUNT
};
enum {
    ENGINE_WIDTH = 4
};

/* What runs the commands of a queue or of an immediate list. */
struct engine {
    const struct device *device;
    bool is_synchronous;
    struct task *first, *last;
    struct task *running[ENGINE_WIDTH];
    uint32_t running_count;
    struct engine *next_busy;
};

struct list {
    struct object object;
    const struct device *device;
    uint32_t group;
    bool is_immediate, is_in_order, is_closed;
    /* The number of the last capture that it took part in. */
    uint32_t capture;
    struct command *first, *last;
    struct engine engine;
};

/* An immediate list's command is destroyed when it has run. */
ze_result_t engine_submit(struct engine *engine, struct list *list, struct command *command);
/* Sets `flag`, which may be NULL, when all that came before has ended. What follows waits. */
void engine_submit_end(struct engine *engine, struct flag *flag);
bool engine_is_idle(const void *engine);
/* Runs every engine up to the present. */
void engines_advance(void);
bool engines_use_memory(const char *start, size_t bytes);
ze_result_t engines_wait(bool (*is_done)(const void *), const void *subject, uint64_t timeout);
ze_result_t engine_wait_if_synchronous(const struct engine *engine);

/* lists.c */

/* Whether `runner`, a queue or an immediate list, may run these lists. */
ze_result_t lists_check(const struct object *runner, const struct engine *engine, uint32_t group,
                        uint32_t count, const ze_command_list_handle_t *handles);
ze_result_t lists_submit(struct engine *engine, uint32_t count,
                         const ze_command_list_handle_t *handles);

/* Functions that the installed headers may lack. */

newer_init_drivers init_drivers;
newer_list_synchronize list_synchronize;
newer_append_lists append_lists;
newer_begin_capture begin_capture;
newer_end_capture end_capture;
newer_launch_with_arguments launch_with_arguments;
newer_create_counter_event create_counter_event, create_intel_counter_event;
