/*
 * The `sycl` source, a subscriber to the XPTI streams of DPC++. The runtime's tasks and waits
 * (runtime.c) hold its calls to the adapter (adapter.c), which hold the driver's calls. Only those
 * last issue work, so every function here is of CLASS_OTHER and nothing is counted twice.
 */
#pragma once

/* Every stream that is announced in the process, and every one that is finalized. */
void sycl_stream_begins(const char *stream, unsigned major, unsigned minor);
void sycl_stream_ends(const char *stream);
