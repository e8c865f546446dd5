/* A plug-in over one GPU API, so that one program or script can be run on each. */
#pragma once

void work_open(void);

/* Any number of threads may call these two. */
void work_launch(long count);
void work_wait(void);

/* A kernel of a minute. Only the CUDA plug-in has it. */
void work_launch_long(void);

/* Gives back all that the API lets a program give back. */
void work_close(void);
