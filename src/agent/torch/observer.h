/* --torch: follows PyTorch's operators, autograd nodes and record_function ranges, on all threads.
 */
#pragma once

/*
 * Begins to observe, if --torch is set and PyTorch is loaded. It looks again only after a library
 * was loaded. Call it with no lock held.
 */
void torch_attach(void);

/* At the end of the recording: says so if there never was a PyTorch. */
void torch_finish(void);
