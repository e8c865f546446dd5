/*
 * A stack becomes a path in four steps: name its addresses, trim both ends, put the Python frames
 * where the interpreter's loop was, and hang the result under its caller.
 *
 * Each native call of the loop runs one group of Python frames, from an entry frame inwards. Groups
 * and calls are paired from the innermost, since a cut walk lacks the outer ones. In a stripped
 * interpreter a call from the loop's cold part has no name; see assign_groups().
 */
#include "collector/stacks.h"

#include <stdlib.h>

#include "collector/inductor.h"
#include "collector/stacks_modules.h"

struct stacks {
    struct definitions *definitions;
    const struct id_table *strings;
    struct modules modules;
    struct inductor inductor;
    /* By the agent's id. */
    ARRAY(struct stack_path) known;
    size_t defined;
};

struct native_frame {
    const struct site *site;
    bool is_hidden;
    /* How many groups of Python frames stand in its place. */
    uint32_t groups;
};

/* One stack on its way to a path. */
struct merge {
    struct stacks *stacks;
    const struct wire_stack *record;
    /* Outermost first. */
    struct native_frame native[WIRE_MAX_NATIVE_FRAMES];
    size_t native_count;
    /* The Python frames that are not in the path yet, innermost first. */
    const struct wire_python_frame *python;
    size_t python_left;
    /* The same for operators, outermost first. */
    const struct wire_operator *operators;
    size_t operators_left;
    uint32_t path;
};

struct stacks *stacks_create(struct definitions *definitions, const struct id_table *strings)
{
    struct stacks *stacks = xmalloc(sizeof(*stacks));
    *stacks = (struct stacks){
        .definitions = definitions,
        .strings = strings,
        .modules = {.definitions = definitions},
    };
    return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
    if (!stacks)
        return;
    modules_deinit(&stacks->modules);
    inductor_deinit(&stacks->inductor);
    free(stacks->known.items);
    free(stacks);
}

bool stacks_add_module(struct stacks *stacks, const struct wire_module *record)
{
    return modules_add(&stacks->modules, record, id_table_get(stacks->strings, record->path));
}

struct stack_path stacks_find(const struct stacks *stacks, uint32_t id)
{
    return id < stacks->known.count ? stacks->known.items[id] : (struct stack_path){0};
}

static enum code_role role_at(const struct merge *merge, size_t index)
{
    return merge->native[index].site->role;
}

/* The outermost frame of a main thread is the entry point, also where it has no name. */
static void hide_entry_frames(struct merge *merge)
{
    if (merge->record->flags & WIRE_STACK_NATIVE_TRUNCATED)
        return;
    for (size_t i = 0; i < merge->native_count; i++) {
        bool is_start = role_at(merge, i) == ROLE_START ||
                        (i == 0 && merge->native_count > 1 && role_at(merge, 1) == ROLE_RUNTIME);
        if (!is_start && role_at(merge, i) != ROLE_RUNTIME)
            return;
        merge->native[i].is_hidden = true;
    }
}

static void hide_api_frames(struct merge *merge)
{
    bool is_inside_api = true;
    for (size_t i = merge->native_count; i-- > 0;) {
        enum code_role role = role_at(merge, i);
        is_inside_api &= role == ROLE_PROFILER || role == ROLE_DRIVER;
        merge->native[i].is_hidden |= is_inside_api || role == ROLE_PROFILER;
    }
}

static bool is_python(const struct merge *merge, size_t index)
{
    return role_at(merge, index) == ROLE_PYTHON || role_at(merge, index) == ROLE_PYTHON_LOOP;
}

/*
 * A program may have the interpreter linked into its own file. Of that file's frames, only those
 * named like its API are surely the interpreter's, and those between two of them.
 */
static void hide_interpreter_frames(struct merge *merge)
{
    struct stacks *stacks = merge->stacks;
    uint64_t module = modules_start_of(&stacks->modules, merge->record->interpreter);
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < merge->native_count; i++) {
        const struct site *site = merge->native[i].site;
        const char *name = definitions_string(stacks->definitions, site->frames[0].function);
        bool is_in_module = module && site->module_start == module;
        if (is_python(merge, i) || (is_in_module && is_python_api(name))) {
            for (size_t j = MIN_OF(first, i); j <= i; j++)
                merge->native[j].is_hidden = true;
            first = i;
        } else if (!is_in_module) {
            first = SIZE_MAX;
        }
    }
}

static uint32_t count_groups(const struct merge *merge)
{
    uint32_t groups = 0;
    for (size_t i = 0; i < merge->python_left; i++)
        groups += merge->python[i].is_entry || i + 1 == merge->python_left;
    return groups;
}

/*
 * Gives a group to each call of the loop. While there are more groups than named calls, a run of
 * interpreter frames that has nameless ones and no call is taken to hold one. Returns how many
 * groups are left over, which are the outermost.
 */
static uint32_t assign_groups(struct merge *merge)
{
    uint32_t left = count_groups(merge), named_calls = 0;
    for (size_t i = 0; i < merge->native_count; i++)
        named_calls += role_at(merge, i) == ROLE_PYTHON_LOOP;

    bool has_call = false, has_nameless = false;
    for (size_t i = merge->native_count; i-- > 0 && left;) {
        if (!is_python(merge, i))
            continue;
        bool is_call = role_at(merge, i) == ROLE_PYTHON_LOOP;
        bool ends_run = i == 0 || !is_python(merge, i - 1);
        named_calls -= is_call;
        has_call |= is_call;
        has_nameless |= !merge->native[i].site->is_named;
        if (is_call || (ends_run && !has_call && has_nameless && left > named_calls)) {
            merge->native[i].groups = 1;
            left--;
        }
        if (ends_run)
            has_call = has_nameless = false;
    }
    return left;
}

/* Groups without a call go with the outermost call, or first if the native walk never got there. */
static uint32_t place_leftovers(struct merge *merge, uint32_t left)
{
    if (merge->record->flags & WIRE_STACK_NATIVE_TRUNCATED)
        return left;
    for (size_t i = 0; i < merge->native_count; i++) {
        if (is_python(merge, i)) {
            merge->native[i].groups += left;
            return 0;
        }
    }
    return left;
}

static void append(struct merge *merge, struct trace_frame frame)
{
    merge->path = definitions_extend_path(merge->stacks->definitions, merge->path, &frame);
}

static void append_placeholder(struct merge *merge, const char *text)
{
    append(merge, placeholder_frame(merge->stacks->definitions, text));
}

static void append_compiled_sources(struct merge *merge, const struct wire_python_frame *frame)
{
    struct stacks *stacks = merge->stacks;
    merge->path = inductor_extend_path(&stacks->inductor, stacks->definitions, merge->path,
                                       id_table_get(stacks->strings, frame->file), frame->line);
}

/* Those that have all of the last `frames_left` native frames inside them. */
static void append_operators(struct merge *merge, size_t frames_left)
{
    for (; merge->operators_left && merge->operators->frames_inside >= frames_left;
         merge->operators++, merge->operators_left--) {
        append(merge, (struct trace_frame){
                          .offset = NONE64,
                          .function = id_table_get(merge->stacks->strings, merge->operators->name),
                          .kind = FRAME_OPERATOR,
                      });
    }
}

/* Operators that were observed replace those that are known only by their functions' names. */
static void append_site(struct merge *merge, const struct site *site)
{
    for (size_t i = 0; i < site->frame_count; i++)
        if (site->frames[i].kind != FRAME_OPERATOR || !merge->record->operator_count)
            append(merge, site->frames[i]);
}

static void append_groups(struct merge *merge, uint32_t groups)
{
    const struct id_table *strings = merge->stacks->strings;
    while (groups && merge->python_left) {
        const struct wire_python_frame *frame = &merge->python[--merge->python_left];
        append(merge, (struct trace_frame){
                          .offset = NONE64,
                          .function = id_table_get(strings, frame->function),
                          .file = id_table_get(strings, frame->file),
                          .line = frame->line,
                          .kind = FRAME_PYTHON,
                      });
        if (merge->record->flags & WIRE_STACK_TORCH)
            append_compiled_sources(merge, frame);
        if (merge->python_left && merge->python[merge->python_left - 1].is_entry)
            groups--;
    }
}

static void append_inferred(struct merge *merge, uint32_t path)
{
    const struct definitions *definitions = merge->stacks->definitions;
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    if (!node)
        return;
    append_inferred(merge, node->parent);
    struct trace_frame frame =
        *(const struct trace_frame *)definitions_get(definitions, TRACE_FRAME, node->frame);
    frame.flags |= FRAME_INFERRED;
    append(merge, frame);
}

/* Returns the caller's thread, or 0. */
static uint32_t append_caller(struct merge *merge)
{
    const struct wire_stack *record = merge->record;
    uint32_t caller = stacks_find(merge->stacks, record->caller).path;
    if (caller && record->flags & WIRE_STACK_BACKWARD) {
        merge->path = caller;
        append_placeholder(merge, "[backward]");
        return record->caller_tid;
    }
    if (caller) {
        append_inferred(merge, caller);
        return record->caller_tid;
    }
    /* Under --stacks=native, and in an old PyTorch, only the frames show whose thread it is. */
    bool needs_caller = record->caller || record->flags & WIRE_STACK_CALLER_UNKNOWN;
    for (size_t i = 0; i < merge->native_count; i++)
        needs_caller |= role_at(merge, i) == ROLE_AUTOGRAD_THREAD;
    if (needs_caller)
        append_placeholder(merge, "[caller unknown]");
    return 0;
}

static void append_frames(struct merge *merge)
{
    uint32_t flags = merge->record->flags, outer_groups = 0;
    hide_entry_frames(merge);
    hide_api_frames(merge);
    if (merge->python_left) {
        hide_interpreter_frames(merge);
        outer_groups = place_leftovers(merge, assign_groups(merge));
    }
    /* Python frames may reach further out than a cut native walk. The gap is then after them. */
    bool has_gap = outer_groups && flags & WIRE_STACK_NATIVE_TRUNCATED;
    if (flags & WIRE_STACK_PYTHON_TRUNCATED || (flags & WIRE_STACK_NATIVE_TRUNCATED && !has_gap))
        append_placeholder(merge, "[truncated]");
    append_groups(merge, outer_groups);
    if (has_gap)
        append_placeholder(merge, "[truncated]");

    for (size_t i = 0; i < merge->native_count; i++) {
        const struct native_frame *native = &merge->native[i];
        append_operators(merge, merge->native_count - i);
        append_groups(merge, native->groups);
        if (!native->is_hidden)
            append_site(merge, native->site);
    }
    append_operators(merge, 0);
}

/*
 * SYCL holds a submission back while it depends on the host, and enqueues it later: from a wait, a
 * destructor, its own thread, or another submission, which then visits more nodes than its own.
 * Those frames say nothing of where it was submitted.
 */
static bool was_submitted_earlier(const struct merge *merge)
{
    bool is_in_submit = false;
    unsigned visits = 0;
    for (size_t i = 0; i < merge->native_count; i++) {
        is_in_submit |= role_at(merge, i) == ROLE_SYCL_SUBMIT;
        visits += role_at(merge, i) == ROLE_SYCL_VISIT;
        if (role_at(merge, i) == ROLE_SYCL_ENQUEUE)
            return visits > is_in_submit;
    }
    return false;
}

static bool is_sound(const struct stacks *stacks, const struct wire_stack *record)
{
    return id_is_plausible(stacks->defined, record->id) &&
           record->native_count <= WIRE_MAX_NATIVE_FRAMES &&
           record->python_count <= WIRE_MAX_PYTHON_FRAMES &&
           record->operator_count <= WIRE_MAX_OPERATORS &&
           record->header.size >= wire_stack_full_size(record);
}

bool stacks_add(struct stacks *stacks, const struct wire_stack *record)
{
    if (!is_sound(stacks, record))
        return false;
    struct merge merge = {
        .stacks = stacks,
        .record = record,
        .native_count = record->native_count,
        .python = (const void *)(record->native + record->native_count),
        .python_left = record->python_count,
        .operators_left = record->operator_count,
    };
    merge.operators = (const void *)(merge.python + merge.python_left);
    for (size_t i = 0; i < merge.native_count; i++)
        merge.native[merge.native_count - 1 - i].site =
            modules_find_site(&stacks->modules, record->native[i]);

    uint32_t caller_tid = 0;
    if (was_submitted_earlier(&merge)) {
        append_placeholder(&merge, "[submitted earlier: see --sources=auto,sycl]");
    } else {
        caller_tid = append_caller(&merge);
        append_frames(&merge);
    }
    stacks->defined++;
    ARRAY_EXTEND(&stacks->known, (size_t)record->id + 1);
    stacks->known.items[record->id] = (struct stack_path){merge.path, caller_tid};
    return true;
}
