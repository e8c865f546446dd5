/* Which kinds of records CUPTI makes, and when its thread works on them. */
#pragma once

#include <stdbool.h>

/* Turns the records of kernels, copies and fills on. False, with all of them off, if it cannot. */
bool cuda_kinds_enable(void);

/* At any sign that another device's memory is within reach, and before it can be copied. */
void cuda_kinds_expect_peers(void);

/* For each context that is created, before it can be used. */
void cuda_kinds_note_context(void);
