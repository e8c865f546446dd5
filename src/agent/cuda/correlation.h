/* CUPTI's 32-bit correlation ids wrap within hours. These widen them for the wire; 0 stays 0. */
#pragma once

#include <stdint.h>

uint64_t cuda_correlation_of_call(uint32_t id);

/* Right for work that was issued up to 3.7 billion calls ago. */
uint64_t cuda_correlation_of_work(uint32_t id);
