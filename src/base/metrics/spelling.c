#include "base/metrics/spelling.h"

#include <stdio.h>
#include <string.h>

#include "base/metrics/presets.h"
#include "base/prefix.h"

static bool skip_prefix(char **text, const char *prefix)
{
    bool has_it = has_prefix(*text, prefix);
    *text += has_it ? strlen(prefix) : 0;
    return has_it;
}

/* "4000", or "f100" for a frequency. */
static bool cut_threshold(char *name)
{
    char *at = strrchr(name, '@');
    const char *number = at ? at + 1 + (at[1] == 'f') : "";
    if (!*number || number[strspn(number, "0123456789")])
        return false;
    *at = '\0';
    return true;
}

/* Old PAPI has "Tesla_K20.domain_d.NAME", or the same with colons. */
static char *skip_device_and_domain(char *name)
{
    char *domain = strstr(name, "domain_");
    if (!domain || (domain > name && !strchr(".:", domain[-1])))
        return name;
    char *end = strpbrk(domain, ".:");
    return end ? end + 1 : name;
}

/* Removes ":KEY=VALUE", and copies the value unless `value` is NULL. */
static void cut_qualifier(char *name, const char *key, char *value)
{
    char *start = strstr(name, key);
    if (!start)
        return;
    const char *text = start + strlen(key), *end = text + strcspn(text, ":");
    if (value)
        snprintf(value, METRIC_NAME, "%.*s", (int)(end - text), text);
    memmove(start, end, strlen(end) + 1);
}

struct metric_spelling metric_spelling_of(const char *word)
{
    char copy[METRIC_NAME], statistic[METRIC_NAME] = "", *name = copy;
    snprintf(copy, sizeof(copy), "%s", word);
    struct metric_spelling spelling = {.has_threshold = cut_threshold(name)};
    if (skip_prefix(&name, "cuda:::") || skip_prefix(&name, "CUDA.")) {
        if (!skip_prefix(&name, "event:"))
            skip_prefix(&name, "metric:");
        name = skip_device_and_domain(name);
        cut_qualifier(name, ":device=", NULL);
        cut_qualifier(name, ":stat=", statistic);
    }
    /* PAPI takes the statistic from between the base name and the rest. */
    int base = (int)strcspn(name, ".");
    if (snprintf(spelling.name, METRIC_NAME, "%.*s%s%s%s", base, name, *statistic ? "." : "",
                 statistic, name + base) < 0)
        spelling.name[0] = '\0';
    return spelling;
}

#define THREADS(operation) "smsp__sass_thread_inst_executed_op_" operation "_pred_on.sum"
#define REQUESTS(kind) "l1tex__t_requests_pipe_lsu_mem_" kind ".sum"
#define SECTORS(kind) "l1tex__t_sectors_pipe_lsu_mem_" kind ".sum"
#define STALL(reason) "smsp__warp_issue_stalled_" reason "_per_warp_active.pct"

/* Only those that are one metric today, and no formula. */
const struct legacy_metric legacy_metrics[] = {
    {"achieved_occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {"active_cycles", "sm__cycles_active.sum"},
    {"active_warps", "sm__warps_active.sum"},
    {"branch", "smsp__sass_branch_targets.sum"},
    {"branch_efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct"},
    {"divergent_branch", "smsp__sass_branch_targets_threads_divergent.sum"},
    {"dram_read_bytes", METRIC_DRAM_READ},
    {"dram_read_throughput", "dram__bytes_read.sum.per_second|dram__bytes_op_read.sum.per_second"},
    {"dram_read_transactions", "dram__sectors_read.sum|dram__sectors_op_read.sum"},
    {"dram_utilization", "dram__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"dram_write_bytes", METRIC_DRAM_WRITTEN},
    {"dram_write_throughput",
     "dram__bytes_write.sum.per_second|dram__bytes_op_write.sum.per_second"},
    {"dram_write_transactions", "dram__sectors_write.sum|dram__sectors_op_write.sum"},
    {"elapsed_cycles_sm", "sm__cycles_elapsed.sum"},
    {"eligible_warps_per_cycle", "smsp__warps_eligible.sum.per_cycle_active"},
    {"flop_count_dp_add", THREADS("dadd")},
    {"flop_count_dp_fma", THREADS("dfma")},
    {"flop_count_dp_mul", THREADS("dmul")},
    {"flop_count_hp_add", THREADS("hadd")},
    {"flop_count_hp_fma", THREADS("hfma")},
    {"flop_count_hp_mul", THREADS("hmul")},
    {"flop_count_sp_add", THREADS("fadd")},
    {"flop_count_sp_fma", THREADS("ffma")},
    {"flop_count_sp_mul", THREADS("fmul")},
    {"gld_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"},
    {"gld_request", REQUESTS("global_op_ld")},
    {"gld_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second"},
    {"gld_transactions", SECTORS("global_op_ld")},
    {"gst_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"},
    {"gst_request", REQUESTS("global_op_st")},
    {"gst_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second"},
    {"gst_transactions", SECTORS("global_op_st")},
    {"inst_control", THREADS("control")},
    {"inst_executed", "smsp__inst_executed.sum"},
    {"inst_fp_16", THREADS("fp16")},
    {"inst_fp_32", THREADS("fp32")},
    {"inst_fp_64", THREADS("fp64")},
    {"inst_integer", THREADS("integer")},
    {"inst_issued", "smsp__inst_issued.sum"},
    {"ipc", "smsp__inst_executed.avg.per_cycle_active"},
    {"issue_slot_utilization", "smsp__issue_active.avg.pct_of_peak_sustained_active"},
    {"l2_read_transactions", "lts__t_sectors_op_read.sum"},
    {"l2_tex_hit_rate", "lts__t_sector_hit_rate.pct"},
    {"l2_write_transactions", "lts__t_sectors_op_write.sum"},
    {"local_load_transactions", SECTORS("local_op_ld")},
    {"local_store_transactions", SECTORS("local_op_st")},
    {"shared_ld_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"},
    {"shared_load_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"},
    {"shared_st_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"},
    {"shared_store_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"},
    {"sm_cta_launched", "sm__ctas_launched.sum"},
    {"sm_efficiency", "smsp__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"stall_inst_fetch", STALL("no_instruction")},
    {"stall_memory_dependency", STALL("long_scoreboard")},
    {"stall_not_selected", STALL("not_selected")},
    {"tex_cache_hit_rate", "l1tex__t_sector_hit_rate.pct"},
    {"thread_inst_executed", "smsp__thread_inst_executed.sum"},
    {"warp_execution_efficiency", "smsp__thread_inst_executed_per_inst_executed.pct"},
    {"warps_launched", "smsp__warps_launched.sum"},
    {0},
};

const struct legacy_metric *legacy_metric_find(const char *name)
{
    for (const struct legacy_metric *legacy = legacy_metrics; legacy->name; legacy++)
        if (strcmp(legacy->name, name) == 0)
            return legacy;
    return NULL;
}
