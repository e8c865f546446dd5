#include "export/html/resources.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/prefix.h"
#include "export/html/document.h"
#include "export/html/parts.h"
#include "trace/directory.h"

static const char *const layer_names[] = {[LAYER_EVENTS] = "events", [LAYER_DERIVED] = "derived"};

struct error *resources_open_base(const struct resources *resources, struct run **result)
{
    TRY(trace_directory_check(resources->base));
    return error_wrap(run_open(&resources->base, 1, &resources->run->filter, result), "--base");
}

struct error *resources_init(struct resources *resources, struct run *run, const char *base)
{
    TRY(document_check());
    *resources = (struct resources){.base = base, .run = run, .extent = timeline_extent_of(run)};
    struct run *base_run = NULL;
    if (base)
        TRY(resources_open_base(resources, &base_run));
    overview_init(&resources->overview, run, resources->extent.time);
    source_append(&resources->source, run);
    short_names_append(&resources->short_names, run, base_run);
    if (base_run)
        run_close(base_run);
    resources->manifest_start = manifest_begin(resources, run);
    const char *more[] = {"overview", "names", "source", "report/stalls", "diff"};
    for (size_t i = 0; i < ARRAY_LENGTH(more) - !base; i++)
        ARRAY_PUSH(&resources->names.list, xstrdup(more[i]));
    resources->timeline = timeline_create(run);
    return NULL;
}

void resources_deinit(struct resources *resources)
{
    timeline_destroy(resources->timeline);
    overview_deinit(&resources->overview);
    free(resources->manifest_start);
    texts_deinit(&resources->names);
    buffer_deinit(&resources->source);
    buffer_deinit(&resources->short_names);
    packed_deinit(&resources->totals);
}

struct error *resources_add_totals(struct resources *resources, struct run *run)
{
    struct answer answer = {.most_bytes = SIZE_MAX, .is_whole = true};
    struct error *error = totals_pack(run, &answer);
    resources->totals = answer.packed;
    return error;
}

void texts_deinit(struct texts *texts)
{
    for (size_t i = 0; i < texts->list.count; i++)
        free(texts->list.items[i]);
    free(texts->list.items);
}

static const struct view *view_of(const char *name)
{
    return has_prefix(name, REPORT_PREFIX) ? view_find(name + strlen(REPORT_PREFIX)) : NULL;
}

bool resource_is_report(const char *name)
{
    return view_of(name) || strcmp(name, "diff") == 0;
}

bool resource_can_wait(const char *name)
{
    return resource_is_report(name) ? view_of(name) != views[0]
                                    : has_prefix(name, layer_names[LAYER_DERIVED]);
}

char *resource_name_of_tile(const struct tile_address *address)
{
    return xasprintf("%s/%zu/%u/%" PRIu64, layer_names[address->layer], address->process,
                     address->level, address->index);
}

static bool is_listed(const struct resources *resources, const char *name)
{
    for (size_t i = 0; i < resources->names.list.count; i++)
        if (strcmp(resources->names.list.items[i], name) == 0)
            return true;
    return false;
}

static struct error *get_listed(const struct resources *resources, const char *name,
                                struct answer *answer)
{
    AUTO_BUFFER struct buffer overview = {0};
    if (view_of(name))
        return report_pack(resources, view_of(name), answer);
    if (strcmp(name, "diff") == 0)
        return diff_pack(resources, answer);
    if (strcmp(name, "overview") == 0) {
        overview_append(&overview, resources);
        packed_set(&answer->packed, &overview);
    } else if (strcmp(name, "names") == 0) {
        packed_set(&answer->packed, &resources->short_names);
    } else if (strcmp(name, "source") == 0) {
        packed_set(&answer->packed, &resources->source);
    } else {
        stalls_pack(answer);
    }
    return NULL;
}

/* A name that is a word and then numbers, each after a slash. The first is a process. */
struct request {
    enum {
        WANTS_PATHS,
        WANTS_SKETCH,
        WANTS_TILE,
        WANTS_SELECTION
    } subject;
    uint64_t numbers[3];
    struct tile_address address;
};

static bool has_form(const char *name, const char *word, size_t count, uint64_t *numbers)
{
    enum {
        MOST_DIGITS = 18
    };
    if (!has_prefix(name, word))
        return false;
    name += strlen(word);
    for (size_t i = 0; i < count; i++) {
        size_t digits = *name == '/' ? strspn(name + 1, "0123456789") : 0;
        if (!digits || digits > MOST_DIGITS)
            return false;
        numbers[i] = strtoull(name + 1, NULL, 10);
        name += 1 + digits;
    }
    return !*name;
}

static bool tile_exists(const struct timeline_extent *extent, uint64_t level, uint64_t index)
{
    if (level >= extent->levels)
        return false;
    while (level--)
        index /= TILE_CHILDREN;
    return index == 0;
}

static bool parse_request(const struct resources *resources, const char *name,
                          struct request *request)
{
    uint64_t *numbers = request->numbers;
    request->subject = WANTS_PATHS;
    if (has_form(name, "paths", 1, numbers))
        return true;
    request->subject = WANTS_SKETCH;
    if (has_form(name, "sketch", 1, numbers))
        return overview_is_stored(resources->run);
    request->subject = WANTS_SELECTION;
    if (has_form(name, "selection", 3, numbers))
        return true;
    request->subject = WANTS_TILE;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        if (has_form(name, layer_names[layer], 3, numbers)) {
            request->address = (struct tile_address){layer, numbers[0], numbers[1], numbers[2]};
            return tile_exists(&resources->extent, numbers[1], numbers[2]);
        }
    }
    return false;
}

static struct error *get_of_process(const struct resources *resources,
                                    const struct request *request, struct loan *loan,
                                    struct answer *answer)
{
    AUTO_BUFFER struct buffer text = {0};
    if (request->subject == WANTS_PATHS) {
        paths_append(&text, &loan->process);
    } else if (request->subject == WANTS_SKETCH) {
        AUTO_TILE struct tile tile;
        overview_sketch(&resources->overview, &loan->process, &tile);
        tile_append(&text, &loan->process, &tile);
    } else if (request->subject == WANTS_SELECTION) {
        uint64_t base = resources->run->base_time;
        selection_append(&text, loan,
                         (struct interval){sum_of(base, request->numbers[1]),
                                           sum_of(base, request->numbers[2])});
    } else {
        AUTO_TILE struct tile tile;
        TRY(timeline_make_tile(resources->timeline, loan, &request->address, &tile));
        tile_append(&text, &loan->process, &tile);
        answer->is_whole = tile_is_exact(&tile);
    }
    packed_set(&answer->packed, &text);
    return NULL;
}

struct error *resources_get(const struct resources *resources, const char *name,
                            struct answer *answer)
{
    answer->exists = answer->is_whole = true;
    if (strcmp(name, "manifest") == 0) {
        manifest_pack(resources, &(struct texts){0}, &answer->packed);
        return NULL;
    }
    if (is_listed(resources, name))
        return get_listed(resources, name, answer);
    if (strcmp(name, "totals") == 0) {
        const struct buffer *totals = &resources->totals.bytes;
        answer->exists = totals->size > 0;
        answer->packed.bytes.size = 0;
        buffer_append(&answer->packed.bytes, totals->data, totals->size);
        return NULL;
    }

    struct request request;
    answer->exists = parse_request(resources, name, &request) &&
                     request.numbers[0] < resources->run->processes.count;
    if (!answer->exists)
        return NULL;
    struct loan *loan;
    TRY(timeline_borrow(resources->timeline, request.numbers[0], &loan));
    struct error *error = get_of_process(resources, &request, loan, answer);
    timeline_give_back(resources->timeline, loan);
    return error;
}
