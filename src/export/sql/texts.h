/* The texts of an export, each once and in valid UTF-8. A set starts zeroed. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/intern.h"

/* Counts from 1. */
typedef uint32_t text_id;

struct sql_texts {
    struct intern values;
    struct buffer cleaned;
};

void sql_texts_deinit(struct sql_texts *texts);

/* Takes any bytes. NULL and an empty text give 0. */
text_id sql_texts_add(struct sql_texts *texts, const char *text);

const char *sql_texts_get(const struct sql_texts *texts, text_id id);
