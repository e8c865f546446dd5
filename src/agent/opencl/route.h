/*
 * How calls reach the hooks, and where they go from there.
 *
 * A loader that obeys OPENCL_LAYERS calls the hooks as a layer (layer.c). One that ignores it still
 * loads the agent as a vendor's driver, and the agent then writes the hooks into the real vendors'
 * tables (icd.c). A call is seen once when both happen, because a hook continues in a patched
 * vendor's original table whichever way it was reached.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/opencl/api.h"

enum {
    OPENCL_MAX_VENDORS = 16,
    OPENCL_SLOT_COUNT = sizeof(cl_icd_dispatch) / sizeof(void *),
};

/* Slots that are not hooked are NULL. */
extern const cl_icd_dispatch opencl_hooks;

/* The table in which a call on `object` continues. `object` may be NULL. It takes no lock. */
const cl_icd_dispatch *opencl_next(const void *object);

/* The vendor's own address of an extension function that the program looked up. */
void *opencl_extension_address(enum opencl_function function, const void *object);
#define OPENCL_NEXT_EXTENSION(name, object)                                                        \
    ((__typeof__(name) *)opencl_extension_address(OPENCL_##name, object))

/* What an extension function's wrapper calls: its hook, or the vendor's own address. */
void *opencl_extension_under_wrapper(uint32_t number, const void *object);

/* Whether the settings ask for this source. It does not start the recording. */
bool opencl_is_wanted(void);

/* The table that `object` had before it was patched, or NULL. */
const cl_icd_dispatch *opencl_icd_original(const void *object);

/* Whether the agent was loaded as a driver, and patched every vendor that it found. */
bool opencl_icd_covers_all(void);

bool opencl_icd_has_patched(void);

/* Inside clCreateContextFromType(), an object of the vendor that the loader chose; else NULL. */
const void *opencl_icd_chosen_vendor(void);

/* Answers a clGet*Info query with `size` bytes of `answer`. */
cl_int opencl_answer(const void *answer, size_t size, size_t room, void *value, size_t *size_ret);
