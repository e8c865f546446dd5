/* The run's table of devices, in which a device that several processes use appears once. */
#pragma once

#include "analysis/pass.h"

/* Adds the process's devices that are new to the run, and fills both its lists of them. */
void devices_attach(struct run *run, struct open_process *process);
