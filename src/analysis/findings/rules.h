/* Each rule reports the findings of one id. To add one, write it and give it a line in rules.c. */
#pragma once

#include "analysis/findings/inquiry.h"

/* Adds the findings of all rules to `table`, in the order of their rank. */
void rules_apply(struct inquiry *inquiry, struct table *table);

/* timeline_rules.c */
void find_host_bound(struct inquiry *inquiry);
void find_sync_in_loop(struct inquiry *inquiry);
void find_tiny_kernels(struct inquiry *inquiry);
void find_small_copies(struct inquiry *inquiry);
void find_pageable_copy(struct inquiry *inquiry);
void find_alloc_in_loop(struct inquiry *inquiry);
void find_compile_in_loop(struct inquiry *inquiry);
void find_no_overlap(struct inquiry *inquiry);
void find_launch_latency(struct inquiry *inquiry);

/* kernel_rules.c */
void find_small_grid(struct inquiry *inquiry);
void find_atomic_contention(struct inquiry *inquiry);
void find_bank_conflicts(struct inquiry *inquiry);
void find_local_spill(struct inquiry *inquiry);
void find_divergence(struct inquiry *inquiry);
void find_uncoalesced(struct inquiry *inquiry);
void find_low_occupancy(struct inquiry *inquiry);

/* leak_rule.c */
void find_leak(struct inquiry *inquiry);

/* straggler_rule.c */
void find_straggler(struct inquiry *inquiry);
