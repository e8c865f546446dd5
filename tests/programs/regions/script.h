/* What script.c needs of a GPU API. */
#pragma once

#include <stdbool.h>

void device_open(void);
void device_wait(void);

/* Does a word that the API knows, such as "launch", or returns false. */
bool device_do(const char *word, long number);

/* Shows that two translation units share a thread's regions. */
void pop_in_second_unit(void);
