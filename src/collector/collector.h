/* The collector: drains one traced process's rings into its folder of the trace. */
#pragma once

/* The hidden role of the kernpath program that an agent starts. Returns the exit status. */
int collector_main(void);
