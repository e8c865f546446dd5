/* The words for a process's tracks and for the labels of their spans. */
#pragma once

#include "analysis/pass.h"
#include "analysis/tiles/tile.h"

struct labels {
    struct translator translator;
    /* Each name that has been asked for, once. */
    struct intern names;
    /* By track kind: from a label to the id of its name. */
    struct map known[TRACK_METRIC];
};

void labels_init(struct labels *labels, const struct open_process *process);
void labels_deinit(struct labels *labels);

/* The place of the label's name in `names`, from 0. Not for a track of values. */
uint32_t labels_place(struct labels *labels, enum track_kind kind, uint64_t label);

const char *track_kind_name(enum track_kind kind);
