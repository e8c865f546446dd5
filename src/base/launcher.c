/*
 * Launchers nest, and an outer one's variables stay set: mpirun in a Slurm job starts its remote
 * daemons as a job step, which its local ranks are no part of. So the inner ones are asked first.
 * An id that two launches share would merge their traces unseen, so none is taken that could
 * repeat.
 */
#include "base/launcher.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/prefix.h"
#include "base/system.h"
#include "base/units.h"
#include "base/vocabulary.h"

/* Slurm numbers a batch script and an interactive shell from here up. */
#define SLURM_FIRST_SPECIAL_STEP UINT32_C(0xfffffff0)
#define SLURM_NAMESPACE "slurm.pmix."

static char *open_mpi_id(void)
{
    const char *job = system_variable("PMIX_NAMESPACE");
    if (!job)
        job = system_variable("OMPI_MCA_ess_base_jobid");
    if (!job)
        return NULL;
    /* Open MPI 4 has only 16 bits of its job id to tell launches apart; this key is random. */
    const char *key = system_variable("OMPI_MCA_orte_precondition_transports");
    return key ? xasprintf("pmix-%s-%.8s", job, key) : xasprintf("pmix-%s", job);
}

static char *hydra_id_of(pid_t pid)
{
    AUTO_BUFFER struct buffer arguments = {0};
    if (!system_process_arguments(pid, &arguments))
        return NULL;
    const char *word = buffer_text(&arguments), *end = word + arguments.size;
    if (strcmp(basename(word), "hydra_pmi_proxy") != 0)
        return NULL;
    for (const char *next; (next = word + strlen(word) + 1) < end; word = next) {
        if (strcmp(word, "--control-port") == 0)
            return xasprintf("hydra-%s", next);
    }
    return NULL;
}

/* MPICH's Hydra sets no job id, but each node's proxy is given the address of the one mpiexec. */
static char *mpich_id(void)
{
    if (!system_variable("PMI_RANK"))
        return NULL;
    for (pid_t pid = getppid(); pid > 1; pid = system_process_parent(pid)) {
        char *id = hydra_id_of(pid);
        if (id)
            return id;
    }
    const char *job = system_variable("PMI_JOBID");
    return job ? xasprintf("pmi-%s", job) : NULL;
}

static char *torchrun_id(void)
{
    const char *id = system_variable("TORCHELASTIC_RUN_ID");
    return id && strcmp(id, "none") != 0 ? xasprintf("torchrun-%s", id) : NULL;
}

/* In a batch script or an interactive shell, one command after another is a run of its own. */
static char *slurm_id(void)
{
    const char *job = system_variable("SLURM_JOB_ID"), *step = system_variable("SLURM_STEP_ID");
    uint64_t number;
    if (!job || !step || !units_parse_count(step, &number) || number >= SLURM_FIRST_SPECIAL_STEP ||
        system_variable("SLURM_PTY_PORT"))
        return NULL;
    const char *restart = system_variable("SLURM_RESTART_COUNT");
    return xasprintf("slurm-%s.%s%s%s", job, step, restart ? "-" : "", restart ? restart : "");
}

/* With no --rdzv-id, a node's workers still share a log folder whose name is "none_" and random. */
static char *torchrun_node_id(void)
{
    const char *file = system_variable("TORCHELASTIC_ERROR_FILE");
    const char *folder = file ? strstr(file, "/none_") : NULL;
    return folder ? xasprintf("torchrun-%.*s", (int)strcspn(folder + 1, "/"), folder + 1) : NULL;
}

char *launcher_run_id(void)
{
    static char *(*const launchers[])(void) = {open_mpi_id, mpich_id, torchrun_id, slurm_id,
                                               torchrun_node_id};
    char *id = NULL;
    for (size_t i = 0; !id && i < ARRAY_LENGTH(launchers); i++)
        id = launchers[i]();
    return id;
}

char *launcher_run_id_or_new(void)
{
    char *id = launcher_run_id();
    return id ? id : xasprintf("%016" PRIx64, system_random());
}

/* The first launcher that gives a rank is the innermost. */
static const struct rank_variables {
    const char *rank, *count;
} rank_variables[] = {
    {"RANK", "WORLD_SIZE"}, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMIX_RANK", NULL},    {"PMI_RANK", "PMI_SIZE"},
    {"PALS_RANKID", NULL},  {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static uint32_t number_in(const char *variable)
{
    const char *text = variable ? system_variable(variable) : NULL;
    uint64_t number;
    return text && units_parse_count(text, &number) && number < NONE32 ? (uint32_t)number : NONE32;
}

static struct rank_variables innermost(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rank_variables); i++)
        if (number_in(rank_variables[i].rank) != NONE32)
            return rank_variables[i];
    return (struct rank_variables){0};
}

uint32_t launcher_rank(void)
{
    return number_in(innermost().rank);
}

uint32_t launcher_rank_count(void)
{
    /* srun --mpi=pmix gives the rank in PMIx's variable too, and the count only in its own. */
    struct rank_variables found = innermost();
    const char *job = system_variable("PMIX_NAMESPACE");
    if (!found.count && has_prefix(job, SLURM_NAMESPACE))
        return number_in("SLURM_STEP_NUM_TASKS");
    return number_in(found.count);
}
