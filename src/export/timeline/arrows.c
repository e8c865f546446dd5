#include "export/timeline/arrows.h"

#include <stdlib.h>

#include "base/alloc.h"

/* JSON's readers keep no larger number exactly. */
#define LARGEST_ID (UINT64_C(1) << 53)

enum {
    WORDS = 1 << 16
};

/* A bit for each of 64 successive calls. */
struct arrow_word {
    uint64_t number, bits;
};

void arrows_deinit(struct arrows *arrows)
{
    free(arrows->started);
}

void arrows_begin_process(struct arrows *arrows)
{
    free(arrows->started);
    arrows->started = xcalloc(WORDS, sizeof(*arrows->started));
    arrows->base = arrows->highest;
}

uint64_t arrows_start(struct arrows *arrows, uint64_t call)
{
    struct arrow_word *word = &arrows->started[call / 64 % WORDS];
    if (!call || arrows_find(arrows, call) || word->number > call / 64 ||
        call > LARGEST_ID - arrows->base)
        return 0;
    if (word->number != call / 64)
        *word = (struct arrow_word){.number = call / 64};
    word->bits |= UINT64_C(1) << call % 64;
    arrows->highest = MAX_OF(arrows->highest, arrows->base + call);
    return arrows->base + call;
}

uint64_t arrows_find(const struct arrows *arrows, uint64_t call)
{
    const struct arrow_word *word = &arrows->started[call / 64 % WORDS];
    return word->number == call / 64 && word->bits >> call % 64 & 1 ? arrows->base + call : 0;
}
