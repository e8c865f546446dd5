/* A shared library has NVTX state of its own, and initializes it by itself. */
#pragma once

int library_push(const char *name);
