/* Finds the vendors' drivers the way a Khronos or NVIDIA loader does. */
#pragma once

/* `library` is what the loader would give to dlopen. */
typedef void opencl_driver_visitor(const char *library);

/* `loader_code` is any address in the loader. */
void opencl_visit_drivers(const void *loader_code, opencl_driver_visitor *visit);
