/*
 * One line of a program reaches the driver by many call paths, so waste is summed by line before it
 * is judged. What is too small on each line may still be large in all: that becomes one suspect, at
 * the deepest frame that holds most of it.
 */
#include "analysis/findings/suspects.h"

#include <stdlib.h>

#include "base/clock.h"

/* Less is within the noise of most programs, and of this estimate. */
#define LEAST_SHARE 0.03
#define LEAST_NS NS_PER_MS
/* Every launch has some latency, which is worth a finding only where it shapes the loop. */
#define LEAST_LAUNCH_SHARE 0.2
#define MOST 0.75

enum {
    /* A call path has a habit if it loses time in so many steps, or else so many times. */
    LEAST_STEPS = 3,
    LEAST_COUNT = 20,
};

struct group {
    struct suspect suspect;
    uint64_t heaviest_ns;
    /* Host samples spread one gap over many paths, so their parts are summed. */
    struct worst worst_gaps, worst_steps;
    struct map gap_sums, step_sums;
    bool is_habit, is_in_many_steps;
};

struct grouping {
    struct suspects *suspects;
    struct run *run;
    struct folder *folder;
    const struct sweep *sweep;
    const struct waste_book *book;
    ARRAY(struct group) groups;
    struct intern keys;
};

static bool is_of_kernel(uint32_t kind)
{
    return kind == WASTE_SMALL_GRID || kind == WASTE_LOW_OCCUPANCY;
}

static uint32_t fold_path(struct grouping *grouping, uint32_t path)
{
    AUTO_STACK struct stack stack = {0};
    stack_read(&stack, grouping->run->definitions, path);
    fold_stack(grouping->folder, &stack);
    return stack_store(&stack, grouping->run->definitions, 0);
}

static bool is_same_line(const struct stack_frame *a, const struct stack_frame *b)
{
    return a->file == b->file && a->line == b->line && a->function == b->function;
}

/* Up to the frame where the two part: the statement of the loop, and not what that calls. */
static uint32_t cut_at_fork(struct grouping *grouping, uint32_t path, uint32_t neighbour)
{
    /* A runtime's own thread, as JAX has for copies, has no line of the program. */
    const struct definitions *definitions = grouping->run->definitions;
    if (!path_has_python(definitions, path) && path_has_python(definitions, neighbour))
        return fold_path(grouping, neighbour);

    AUTO_STACK struct stack stack = {0};
    AUTO_STACK struct stack other = {0};
    stack_read(&stack, grouping->run->definitions, fold_path(grouping, path));
    stack_read(&other, grouping->run->definitions, fold_path(grouping, neighbour));
    size_t shared = 0, count = MIN_OF(stack.frames.count, other.frames.count);
    while (shared < count && is_same_line(&stack.frames.items[shared], &other.frames.items[shared]))
        shared++;
    if (shared < count)
        stack.frames.count = shared + 1;
    return stack_store(&stack, grouping->run->definitions, 0);
}

static uint32_t key_of(struct grouping *grouping, struct intern *keys,
                       const struct suspect *suspect, bool *is_new)
{
    const struct waste_key *waste = &suspect->waste.key;
    uint32_t place =
        is_of_kernel(waste->kind)
            ? waste->name
            : fold_line_path(grouping->folder, grouping->run->definitions, suspect->stack);
    uint32_t key[] = {waste->kind, place};
    return intern_add(keys, key, sizeof(key), is_new);
}

static void add_amounts(struct waste *sum, const struct waste *more)
{
    sum->lost_ns = sum_of(sum->lost_ns, more->lost_ns);
    sum->count += more->count;
    sum->bytes = sum_of(sum->bytes, more->bytes);
    sum->work_ns = sum_of(sum->work_ns, more->work_ns);
    sum->shared_ns = sum_of(sum->shared_ns, more->shared_ns);
    sum->late_ns = sum_of(sum->late_ns, more->late_ns);
}

static void add_to_group(struct group *group, const struct suspect *more)
{
    if (group->suspect.waste.key.kind && more->waste.lost_ns <= group->heaviest_ns) {
        add_amounts(&group->suspect.waste, &more->waste);
        return;
    }
    struct waste rest = group->suspect.waste;
    group->suspect = *more;
    group->heaviest_ns = more->waste.lost_ns;
    add_amounts(&group->suspect.waste, &rest);
}

static void group_by_line(struct grouping *grouping, const struct waste *waste)
{
    struct translator *translator = &grouping->sweep->process->translator;
    struct suspect suspect = {.waste = *waste, .lines = 1};
    struct waste_key *key = &suspect.waste.key;
    key->path = translate_path(translator, key->path);
    key->neighbour = translate_path(translator, key->neighbour);
    key->name = is_of_kernel(key->kind) ? translate_kernel_name(translator, key->name) : 0;
    suspect.stack =
        key->kind == WASTE_HOST ? cut_at_fork(grouping, key->path, key->neighbour) : key->path;

    uint32_t id = key_of(grouping, &grouping->keys, &suspect, NULL);
    ARRAY_EXTEND(&grouping->groups, id);
    struct group *group = &grouping->groups.items[id - 1];
    add_to_group(group, &suspect);
    worst_merge(&group->worst_gaps, &group->gap_sums, &waste->worst_gaps);
    worst_merge(&group->worst_steps, &group->step_sums, &waste->worst_steps);
    group->is_in_many_steps |= waste->steps >= LEAST_COUNT;
    group->is_habit |=
        is_of_kernel(key->kind) || waste->steps >= LEAST_STEPS || waste->count >= LEAST_COUNT;
}

/* The mean over the devices, of which one that was hardly used hardly counts. */
static uint64_t per_device(const struct waste_book *book, uint64_t ns)
{
    if (book->longest_loop_ns == book->loop_ns)
        return ns;
    return (uint64_t)((double)ns * (double)book->longest_loop_ns / (double)book->loop_ns);
}

/*
 * A compilation can leave many gaps in its one step. But with few steps, or on a line that runs
 * only in one, such as an evaluation's, a step is no measure of what is unusual.
 */
static void forget_one_offs(struct group *group)
{
    const struct worst *worst = group->is_in_many_steps ? &group->worst_steps : &group->worst_gaps;
    group->is_habit &= worst_take_off(worst, &group->suspect.waste.lost_ns);
    map_deinit(&group->gap_sums);
    map_deinit(&group->step_sums);
}

static bool is_large(const struct grouping *grouping, const struct waste *waste)
{
    double least_share = waste->key.kind == WASTE_LAUNCH ? LEAST_LAUNCH_SHARE : LEAST_SHARE;
    return waste->lost_ns >= LEAST_NS &&
           (double)waste->lost_ns >= least_share * (double)grouping->book->loop_ns;
}

/* Ranks lose their time side by side, so the run gains what the worst of them does. */
static void keep(struct grouping *grouping, struct suspect suspect)
{
    suspect.waste.lost_ns = per_device(grouping->book, suspect.waste.lost_ns);
    suspect.waste.shared_ns = per_device(grouping->book, suspect.waste.shared_ns);
    suspect.waste.late_ns = per_device(grouping->book, suspect.waste.late_ns);
    suspect.loop_ns = grouping->book->longest_loop_ns;
    suspect.usual = grouping->book->usual;

    struct suspects *suspects = grouping->suspects;
    uint32_t id = key_of(grouping, &suspects->keys, &suspect, NULL);
    ARRAY_EXTEND(&suspects->list, id);
    struct suspect *kept = &suspects->list.items[id - 1];
    const struct run_process *process = grouping->sweep->process->record;
    uint32_t processes = kept->processes + (kept->last_process != process);
    if (suspect.waste.lost_ns > kept->waste.lost_ns)
        *kept = suspect;
    kept->processes = processes;
    kept->last_process = process;
}

/* Launching is a cost of the whole loop, which no one line's fix would remove. */
static bool stands_alone(const struct grouping *grouping, const struct group *group)
{
    const struct waste *waste = &group->suspect.waste;
    return waste->key.kind != WASTE_TINY_KERNELS && waste->key.kind != WASTE_LAUNCH &&
           group->is_habit && is_large(grouping, waste);
}

/* The paths that hold most of a sum are a chain, in which a child has the higher id. */
static uint32_t deepest_with(const struct map *weights, double least)
{
    uint32_t deepest = 0;
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(weights, &position));)
        if ((double)entry->value >= least)
            deepest = MAX_OF(deepest, (uint32_t)entry->key);
    return deepest;
}

static void keep_rest(struct grouping *grouping, enum waste_kind kind)
{
    struct group rest = {0};
    uint32_t lines = 0;
    CLEANUP(map_deinit) struct map weights = {0};
    for (size_t i = 0; i < grouping->groups.count; i++) {
        const struct group *group = &grouping->groups.items[i];
        const struct waste *waste = &group->suspect.waste;
        if (waste->key.kind != kind || !waste->lost_ns || !group->is_habit ||
            stands_alone(grouping, group))
            continue;
        add_to_group(&rest, &group->suspect);
        lines++;
        for (uint32_t path = fold_path(grouping, group->suspect.stack); path;
             path = path_parent(grouping->run->definitions, path))
            map_put(&weights, path, sum_of(map_get(&weights, path), waste->lost_ns));
    }
    if (!is_large(grouping, &rest.suspect.waste))
        return;
    uint32_t common = deepest_with(&weights, MOST * (double)rest.suspect.waste.lost_ns);
    if (common && (double)rest.heaviest_ns < MOST * (double)rest.suspect.waste.lost_ns) {
        rest.suspect.stack = common;
        rest.suspect.lines = lines;
    }
    keep(grouping, rest.suspect);
}

void suspects_add(struct suspects *suspects, struct run *run, struct folder *folder,
                  const struct sweep *sweep, const struct waste_book *book)
{
    struct grouping grouping = {
        .suspects = suspects, .run = run, .folder = folder, .sweep = sweep, .book = book};
    for (size_t i = 0; i < book->list.count; i++)
        group_by_line(&grouping, &book->list.items[i]);
    for (size_t i = 0; i < grouping.groups.count; i++) {
        struct group *group = &grouping.groups.items[i];
        forget_one_offs(group);
        if (stands_alone(&grouping, group))
            keep(&grouping, group->suspect);
    }
    for (enum waste_kind kind = WASTE_HOST; !is_of_kernel(kind); kind++)
        keep_rest(&grouping, kind);
    free(grouping.groups.items);
    intern_deinit(&grouping.keys);
}

void suspects_deinit(struct suspects *suspects)
{
    free(suspects->list.items);
    intern_deinit(&suspects->keys);
}
