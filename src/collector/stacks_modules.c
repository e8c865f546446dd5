#include "collector/stacks_modules.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "symbols/symbolizer.h"
#include "wire/stack_record.h"

struct module {
    struct wire_module record;
    /* A string of the trace. */
    uint32_t path;
    enum code_role role;
    /* NULL until the first look-up. */
    struct symbolizer *symbolizer;
    /* By address. */
    struct map sites;
};

static void module_destroy(struct module *module)
{
    map_deinit_freeing(&module->sites);
    symbolizer_close(module->symbolizer);
    free(module);
}

void modules_deinit(struct modules *modules)
{
    for (size_t i = 0; i < modules->loaded.count; i++)
        module_destroy(modules->loaded.items[i]);
    free(modules->loaded.items);
    free(modules->nowhere);
}

static const char *path_of(const struct modules *modules, const struct module *module)
{
    const char *path = definitions_string(modules->definitions, module->path);
    return path ? path : "";
}

static bool is_same_module(const struct module *module, const struct wire_module *record,
                           uint32_t path)
{
    const struct wire_module *known = &module->record;
    return module->path == path && known->start == record->start && known->end == record->end &&
           known->bias == record->bias && record->build_id_size &&
           known->build_id_size == record->build_id_size &&
           memcmp(known->build_id, record->build_id, record->build_id_size) == 0;
}

bool modules_add(struct modules *modules, const struct wire_module *record, uint32_t path)
{
    if (record->start >= record->end || record->build_id_size > sizeof(record->build_id))
        return false;
    for (size_t i = modules->loaded.count; i-- > 0;) {
        struct module *old = modules->loaded.items[i];
        if (is_same_module(old, record, path))
            return true;
        if (old->record.start < record->end && record->start < old->record.end) {
            module_destroy(old);
            modules->loaded.items[i] = modules->loaded.items[--modules->loaded.count];
        }
    }
    struct module *module = xmalloc(sizeof(*module));
    *module = (struct module){.record = *record, .path = path};
    module->role = role_of_module(path_of(modules, module));
    ARRAY_PUSH(&modules->loaded, module);
    return true;
}

static struct module *find_module(const struct modules *modules, uint64_t address)
{
    for (size_t i = 0; i < modules->loaded.count; i++) {
        struct module *module = modules->loaded.items[i];
        if (module->record.start <= address && address < module->record.end)
            return module;
    }
    return NULL;
}

uint64_t modules_start_of(const struct modules *modules, uint64_t address)
{
    const struct module *module = find_module(modules, address);
    return module ? module->record.start : 0;
}

static struct site *site_create(size_t frame_count)
{
    struct site *site = xcalloc(1, sizeof(*site) + frame_count * sizeof(*site->frames));
    site->frame_count = frame_count;
    return site;
}

/* An operator keeps no line, so that all of its work comes together in one frame. */
static struct trace_frame make_frame(struct definitions *definitions, const struct module *module,
                                     const struct source_frame *source)
{
    struct trace_frame frame = {.offset = NONE64, .module = module->path, .kind = FRAME_NATIVE};
    AUTO_FREE char *operator_name = source->function ? operator_of(source->function) : NULL;
    if (operator_name) {
        frame.kind = FRAME_OPERATOR;
        frame.function = definitions_add_string(definitions, operator_name);
    } else {
        frame.function = definitions_add_string(definitions, source->function);
        frame.file = definitions_add_string(definitions, source->file);
        frame.line = source->line;
    }
    return frame;
}

static size_t look_up(struct modules *modules, struct module *module, uint64_t offset,
                      const struct source_frame **sources)
{
    /* Their frames never show, so their files need not be read. */
    if (module->role == ROLE_PROFILER)
        return 0;
    if (!module->symbolizer)
        module->symbolizer = symbolizer_open(path_of(modules, module), module->record.build_id,
                                             module->record.build_id_size);
    return symbolizer_lookup(module->symbolizer, offset, sources);
}

static struct site *symbolize(struct modules *modules, struct module *module, uint64_t address)
{
    static const struct source_frame unnamed;
    uint64_t offset = address - module->record.bias;
    const struct source_frame *sources = NULL;
    size_t count = look_up(modules, module, offset, &sources);
    if (!count) {
        sources = &unnamed;
        count = 1;
    }
    struct site *site = site_create(count);
    site->module_start = module->record.start;
    site->is_named = sources->function != NULL;
    site->role = role_of_function(module->role, sources);
    for (size_t i = 0; i < count; i++) {
        struct trace_frame *frame = &site->frames[i];
        *frame = make_frame(modules->definitions, module, &sources[i]);
        if (i > 0 && frame->kind == FRAME_NATIVE)
            frame->flags = FRAME_INLINED;
        if (!frame->function && !frame->line)
            frame->offset = offset;
    }
    return site;
}

static const struct site *site_in_no_module(struct modules *modules)
{
    if (!modules->nowhere) {
        modules->nowhere = site_create(1);
        modules->nowhere->frames[0] = placeholder_frame(modules->definitions, "[unknown code]");
    }
    return modules->nowhere;
}

const struct site *modules_find_site(struct modules *modules, uint64_t frame)
{
    /* A return address may belong to the next line or function. The byte before is the call's. */
    uint64_t address = frame & WIRE_FRAME_EXACT ? frame & ~WIRE_FRAME_EXACT : frame - 1;
    struct module *module = find_module(modules, address);
    if (!module)
        return site_in_no_module(modules);
    struct site *site = map_pointer_of(map_get(&module->sites, address));
    if (!site) {
        site = symbolize(modules, module, address);
        map_put(&module->sites, address, map_value_of(site));
    }
    return site;
}
