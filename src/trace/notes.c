#include "trace/notes.h"

#include <stdlib.h>
#include <string.h>

void notes_deinit(struct notes *notes)
{
    free(notes->notices.items);
    free(notes->properties.items);
    intern_deinit(&notes->texts);
    intern_deinit(&notes->seen);
    map_deinit(&notes->keys);
}

const char *notes_keep(struct notes *notes, const char *text)
{
    uint32_t id = intern_add(&notes->texts, text, text ? strlen(text) : 0, NULL);
    return intern_get(&notes->texts, id, NULL);
}

struct trace_identity notes_keep_identity(struct notes *notes,
                                          const struct trace_identity *identity)
{
    struct trace_identity kept = *identity;
    kept.run_id = notes_keep(notes, identity->run_id);
    kept.host = notes_keep(notes, identity->host);
    kept.command = notes_keep(notes, identity->command);
    return kept;
}

bool notes_add_notice(struct notes *notes, const struct trace_notice *notice)
{
    struct trace_notice kept = {notes_keep(notes, notice->id), notes_keep(notes, notice->message),
                                notice->severity};
    const uint64_t key[] = {map_value_of(kept.id), map_value_of(kept.message), kept.severity};
    bool added;
    intern_add(&notes->seen, key, sizeof(key), &added);
    if (added)
        ARRAY_PUSH(&notes->notices, kept);
    return added;
}

bool notes_add_property(struct notes *notes, const struct trace_property *property)
{
    struct trace_property kept = {notes_keep(notes, property->key),
                                  notes_keep(notes, property->value)};
    uint64_t place = map_get(&notes->keys, map_value_of(kept.key));
    if (!place) {
        ARRAY_PUSH(&notes->properties, kept);
        map_put(&notes->keys, map_value_of(kept.key), notes->properties.count);
        return true;
    }
    struct trace_property *known = &notes->properties.items[place - 1];
    bool changed = known->value != kept.value;
    *known = kept;
    return changed;
}
