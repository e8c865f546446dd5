/* What a job launcher (Slurm, Open MPI, MPICH, torchrun) has told this process. */
#pragma once

#include <stdint.h>

/*
 * An id that all processes of this launch get and no other launch does, or NULL with no launcher.
 * The caller frees it.
 */
char *launcher_run_id(void);

/* The launcher's id, or else a new one. The caller frees it. */
char *launcher_run_id_or_new(void);

/* NONE32 with no launcher, or one that does not say. */
uint32_t launcher_rank(void);
uint32_t launcher_rank_count(void);
