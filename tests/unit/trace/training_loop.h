/*
 * A made-up stream shaped like GPT-2's training loop: a step of 1,000 launches from 600 call paths
 * on two threads, with 60 kernels, jitter in every time, and a device clock that ticks every 32 ns.
 * The paths come in a random order, which is harder to compress than a model's repeating layers.
 */
#pragma once

#include "trace/writer.h"

/* Adds a call and its kernel for each launch, and flushes four times a simulated second. */
void write_training_loop(struct trace_writer *writer, uint64_t launches, uint64_t per_second);
