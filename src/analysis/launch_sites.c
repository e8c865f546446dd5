#include "analysis/launch_sites.h"

#include <stdlib.h>

#include "analysis/select.h"

void launch_sites_deinit(struct launch_sites *sites)
{
    intern_deinit(&sites->keys);
    free(sites->list.items);
    map_deinit(&sites->latest);
}

static struct launch_site *site_of(struct launch_sites *sites, struct open_process *process,
                                   const struct totals_key *work)
{
    struct launch_site_key key = {
        .name = translate_kernel_name(&process->translator, work->name),
        .device = process_queue_device(process, work->queue),
        .path = translate_path(&process->translator, work->path),
        .region = translate_path(&process->translator, work->region),
    };
    bool added;
    uint32_t number = intern_add(&sites->keys, &key, sizeof(key), &added);
    if (added) {
        uint32_t earlier = (uint32_t)map_get(&sites->latest, key.name);
        ARRAY_PUSH(&sites->list, (struct launch_site){.key = key, .earlier = earlier});
        map_put(&sites->latest, key.name, number);
    }
    return &sites->list.items[number - 1];
}

static bool is_kernel(const struct totals_row *row)
{
    return row->key.event_kind == TRACE_WORK && row->key.work_kind == WORK_KERNEL;
}

static void weigh(struct launch_weight *weight, const struct totals_row *row)
{
    weight->count = sum_of(weight->count, row->count);
    weight->total_ns = sum_of(weight->total_ns, row->total_ns);
}

void launch_sites_add(struct launch_sites *sites, struct open_process *process,
                      const struct totals *selected)
{
    size_t count;
    const struct totals_row *rows = totals_rows(trace_reader_totals(process->reader), &count);
    for (size_t i = 0; i < count; i++)
        if (is_kernel(&rows[i]))
            weigh(&site_of(sites, process, &rows[i].key)->all, &rows[i]);

    rows = totals_rows(selected, &count);
    for (size_t i = 0; i < count; i++)
        if (is_kernel(&rows[i]) && select_key(process, &rows[i].key))
            weigh(&site_of(sites, process, &rows[i].key)->selected, &rows[i]);
}

const struct launch_site *launch_sites_next(const struct launch_sites *sites, uint32_t name,
                                            const struct launch_site *previous)
{
    uint64_t number = previous ? previous->earlier : map_get(&sites->latest, name);
    return number ? &sites->list.items[number - 1] : NULL;
}
