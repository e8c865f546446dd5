#pragma once

#include "base/macros.h"

/* One line on stderr, for when no trace can carry the message. It never raises SIGPIPE. */
void notice_print(const char *format, ...) PRINTF_LIKE(1, 2);

/* A forked child starts a trace of its own, which has had no notice yet. */
void notices_forget(void);
