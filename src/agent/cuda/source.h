#pragma once

#include "agent/agent.h"

/* Attaches the CUDA source, the first time. It needs libcuda loaded, but not initialized. */
AGENT_EXPORT int InitializeInjection(void);
