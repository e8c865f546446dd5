/* Tells the collector which file lies at which addresses. The caller keeps calls apart. */
#pragma once

#include <stdbool.h>

#include "agent/stack/loader.h"

/* Defines the object, unless that was done since modules_forget(). False if the record was lost. */
bool modules_define(const struct loaded_object *object);

void modules_forget(void);
