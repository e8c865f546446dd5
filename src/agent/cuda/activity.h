/* Getting finished work out of CUPTI, and noticing when it stops coming. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool cuda_activity_init(void);

/* A kernel was launched, so its record is due. One store. */
void cuda_activity_expect(uint64_t correlation);

/* Reports finished work. It waits for no device, so it is safe while a stream is captured. */
void cuda_activity_flush(void);

/* Waits until `deadline` for the work issued so far, and leaves the rest unfinished. */
void cuda_activity_finish(uint64_t deadline);

/* No work is outstanding before this host time. With NONE64, none will ever be in doubt. */
void cuda_activity_declare_known(uint64_t until);
