#include "analysis/bill.h"

#include <stdlib.h>

#include "analysis/select.h"

void bill_deinit(struct bill *bill)
{
    free(bill->expenses.items);
    map_deinit(&bill->indexes);
    free(bill->touched.items);
}

static uint32_t add_expense(struct bill *bill, uint64_t hash, const struct expense *expense)
{
    ARRAY_PUSH(&bill->expenses, *expense);
    map_put(&bill->indexes, hash, bill->expenses.count);
    return (uint32_t)bill->expenses.count - 1;
}

uint32_t bill_find_work(struct bill *bill, const struct trace_work *work)
{
    uint64_t hash = work_key_hash(work), found = map_get(&bill->indexes, hash);
    if (found)
        return (uint32_t)found - 1;
    return add_expense(bill, hash,
                       &(struct expense){.key = work_key(work), .cause = GAP_CAUSE_COUNT});
}

uint32_t bill_find_gap(struct bill *bill, const struct gap *gap)
{
    uint64_t hash = hash_mix(hash_mix(0, gap->path), gap->cause);
    uint64_t found = map_get(&bill->indexes, hash);
    if (found)
        return (uint32_t)found - 1;
    return add_expense(bill, hash, &(struct expense){.key.path = gap->path, .cause = gap->cause});
}

/* Forgets the step before, which may have been cut and so never have ended. */
static void follow(struct bill *bill, const struct step *step)
{
    if (step->index == bill->step_index)
        return;
    for (size_t i = 0; i < bill->touched.count; i++) {
        struct expense *expense = &bill->expenses.items[bill->touched.items[i]];
        expense->ns = expense->count = 0;
    }
    bill->touched.count = 0;
    bill->step_index = step->index;
    bill->is_selected = false;
}

static void spend(struct bill *bill, uint32_t index, uint64_t ns)
{
    struct expense *expense = &bill->expenses.items[index];
    if (!expense->count++)
        ARRAY_PUSH(&bill->touched, index);
    expense->ns += ns;
}

void bill_add_work(struct bill *bill, const struct sweep *sweep, const struct trace_work *work)
{
    if (!sweep->step)
        return;
    follow(bill, sweep->step);
    if (!select_work(sweep->process, work))
        return;
    bill->is_selected = true;
    spend(bill, bill_find_work(bill, work), work->span.end - work->span.start);
}

void bill_add_gap(struct bill *bill, const struct sweep *sweep, const struct gap *gap)
{
    const struct step *step = sweep->step;
    if (!step || gap->end <= step->start)
        return;
    follow(bill, step);
    uint32_t index = bill_find_gap(bill, gap);
    spend(bill, index, gap->end - MAX_OF(gap->start, step->start));
    bill->expenses.items[index].is_estimated |= gap->is_estimated;
}

bool bill_counts(const struct bill *bill, const struct sweep *sweep, const struct step *step)
{
    return !step->is_warm_up && bill->is_selected && select_time(sweep->process->run, step->start);
}
