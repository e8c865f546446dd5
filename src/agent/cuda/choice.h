/* The launches that --kernel, --launch-skip and --launch-count choose. Any thread may ask. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Once, before all else. False if --kernel is not valid, which the user is told. */
bool cuda_choice_init(void);

/* Counts a launch of the kernel, whose symbol may be NULL, and returns whether it is chosen. */
bool cuda_choice_take(const char *symbol);

/* At the end: tells the user if launches were left out. */
void cuda_choice_finish(void);

/* Writes the name that reports give a kernel, cut to fit. */
void cuda_kernel_name(const char *symbol, char *name, size_t size);
