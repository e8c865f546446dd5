/* Device-wide counters over time. Without --gpu-metrics, all of these do nothing. */
#pragma once

#include "agent/cuda/library.h"

/* Before the hooks are on. */
void cuda_gpu_metrics_init(void);

/* Before a call that issues work. A device is sampled from its first such call in a window. */
void cuda_gpu_metrics_enter(const CUpti_CallbackData *call);

/* CUPTI has shut down, and must not be called again. */
void cuda_gpu_metrics_abandon(void);

/* The namesakes of a struct agent_source's. */
void cuda_gpu_metrics_start(void);
void cuda_gpu_metrics_stop(void);
void cuda_gpu_metrics_detach(uint64_t deadline);
void cuda_gpu_metrics_finish(uint64_t deadline);
