#pragma once

#include "base/macros.h"

/* Prints "kernpath: TEXT" on stderr as one line, whatever control characters the text holds. */
void message_print(const char *format, ...) PRINTF_LIKE(1, 2);
