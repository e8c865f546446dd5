/* kernpath doctor --check: a recording, compared with what the recorded program measured itself. */
#pragma once

#include "base/error.h"

/* Prints each comparison. *status becomes 1 if one fails; an error means that none was made. */
struct error *self_check_level_zero(int *status);
