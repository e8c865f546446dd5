/* Notices when the program goes without a word: by a kill, _exit or exec. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "collector/inbox.h"
#include "trace/model.h"

/* From then on, a thread closes the inbox when the agent is gone. */
struct error *watch_start(struct wire_shared *shared, struct inbox *inbox);

/* Whether a signal or a debugger has stopped the program. */
bool watch_is_suspended(void);

/* After the last round: how the program ended. The inbox is no longer touched. */
enum process_state watch_finish(void);
