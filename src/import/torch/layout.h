/* What is gained by knowing how Kineto lays its file out. Other layouts pass through as they are.
 */
#pragma once

#include "import/json_stream.h"

/* Mends the names that Kineto leaves unescaped, and passes over members that no field is in. */
extern const struct json_layout kineto_layout;
