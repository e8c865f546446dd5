/* Which class each function has, and which hooks. */
#pragma once

#include "agent/level_zero/call.h"

/* Never NULL. */
const struct l0_hooks *l0_hooks_of(const char *name);
