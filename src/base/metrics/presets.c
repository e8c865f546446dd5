#include "base/metrics/presets.h"

#include <stdio.h>
#include <string.h>

bool metric_next_choice(const char **choices, char name[METRIC_NAME])
{
    size_t length = strcspn(*choices, "|");
    snprintf(name, METRIC_NAME, "%.*s", (int)length, *choices);
    *choices += length + ((*choices)[length] == '|');
    return length > 0;
}

const char *precision_name(enum precision precision)
{
    static const char *const names[PRECISION_COUNT] = {
        "fp64",        "fp32",        "fp16",       "tensor_fp64", "tensor_tf32",
        "tensor_bf16", "tensor_fp16", "tensor_fp8", "tensor_fp4",  "tensor_int8",
    };
    return names[precision];
}

/*
 * As in Nsight Compute's rooflines: a multiply-add is two operations, a half-precision instruction
 * works on two values, and the peak is that of multiply-adds.
 */
#define SCALAR(precision, operation, weight, fma, fma_weight)                                      \
    {                                                                                              \
        "smsp__sass_thread_inst_executed_op_" operation "_pred_on.sum",                            \
            "sm__sass_thread_inst_executed_op_" fma "_pred_on" METRIC_PEAK, precision, weight,     \
            fma_weight                                                                             \
    }

/*
 * A total's own peak is that of sparse matrices, where a chip has those. The dense peak is that of
 * the chip's fastest instruction, so the choices go from the newest generation to the oldest.
 */
#define DENSE(instruction, types)                                                                  \
    "sm__ops_path_tensor_" instruction "src_" types "_sparsity_off" METRIC_PEAK "|"
#define TENSOR(precision, types, blackwell, hopper, older)                                         \
    {                                                                                              \
        "sm__ops_path_tensor_src_" types ".sum",                                                   \
            DENSE("op_" blackwell "_", types) DENSE("op_" hopper "_", types) DENSE("", types)      \
                DENSE("op_" older "_", types) "sm__ops_path_tensor_src_" types METRIC_PEAK,        \
            precision, 1, 1                                                                        \
    }

const struct operation_counter operation_counters[] = {
    SCALAR(PRECISION_FP64, "dadd", 1, "dfma", 2),
    SCALAR(PRECISION_FP64, "dmul", 1, "dfma", 2),
    SCALAR(PRECISION_FP64, "dfma", 2, "dfma", 2),
    SCALAR(PRECISION_FP32, "fadd", 1, "ffma", 2),
    SCALAR(PRECISION_FP32, "fmul", 1, "ffma", 2),
    SCALAR(PRECISION_FP32, "ffma", 2, "ffma", 2),
    SCALAR(PRECISION_FP32, "fadd2", 2, "ffma2", 4),
    SCALAR(PRECISION_FP32, "fmul2", 2, "ffma2", 4),
    SCALAR(PRECISION_FP32, "ffma2", 4, "ffma2", 4),
    SCALAR(PRECISION_FP16, "hadd", 2, "hfma", 4),
    SCALAR(PRECISION_FP16, "hmul", 2, "hfma", 4),
    SCALAR(PRECISION_FP16, "hfma", 4, "hfma", 4),
    TENSOR(PRECISION_TENSOR_FP64, "fp64", "dmma", "dmma", "dmma"),
    TENSOR(PRECISION_TENSOR_TF32, "tf32_dst_fp32", "utchmma", "hgmma", "hmma"),
    TENSOR(PRECISION_TENSOR_BF16, "bf16_dst_fp32", "utchmma", "hgmma", "hmma"),
    TENSOR(PRECISION_TENSOR_FP16, "fp16", "utchmma", "hgmma", "hmma"),
    TENSOR(PRECISION_TENSOR_FP16, "fp16_dst_fp16", "utchmma", "hgmma", "hmma"),
    TENSOR(PRECISION_TENSOR_FP16, "fp16_dst_fp32", "utchmma", "hgmma", "hmma"),
    /* Turing's name, though it has only the first of those types. */
    TENSOR(PRECISION_TENSOR_FP16, "fp16_bf16_tf32_dst_fp32", "utchmma", "hgmma", "hmma"),
    TENSOR(PRECISION_TENSOR_FP8, "fp8", "utcqmma", "qgmma", "qmma"),
    TENSOR(PRECISION_TENSOR_FP8, "fp8_dst_fp16", "utcqmma", "qgmma", "qmma"),
    TENSOR(PRECISION_TENSOR_FP8, "fp8_dst_fp32", "utcqmma", "qgmma", "qmma"),
    /* These run at the rate of eight bits. */
    TENSOR(PRECISION_TENSOR_FP8, "fp4_fp6_fp8_dst_fp16", "utcqmma", "qgmma", "qmma"),
    TENSOR(PRECISION_TENSOR_FP8, "fp4_fp6_fp8_dst_fp32", "utcqmma", "qgmma", "qmma"),
    TENSOR(PRECISION_TENSOR_FP8, "fp4_fp6_dst_fp16", "utcqmma", "qgmma", "qmma"),
    TENSOR(PRECISION_TENSOR_FP8, "fp4_fp6_dst_fp32", "utcqmma", "qgmma", "qmma"),
    TENSOR(PRECISION_TENSOR_FP4, "fp4_dst_fp32", "utcomma", "omma", "omma"),
    TENSOR(PRECISION_TENSOR_INT8, "int8", "utcimma", "igmma", "imma"),
    {0},
};

static const char *const roofline[] = {METRIC_DRAM_READ, METRIC_DRAM_WRITTEN, METRIC_DRAM_PEAK,
                                       NULL};

static const char *const memory[] = {
    METRIC_DRAM_READ,
    METRIC_DRAM_WRITTEN,
    "dram__bytes.sum.pct_of_peak_sustained_elapsed",
    "lts__t_sector_hit_rate.pct",
    "l1tex__t_sector_hit_rate.pct",
    /* Coalescing: the 32-byte sectors that requests touch, and the bytes that they use. */
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "smsp__sass_data_bytes_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "smsp__sass_data_bytes_mem_global_op_st.sum",
    /* Spills and arrays in local memory. */
    "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
    /* Each conflict is one more wavefront. */
    "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    /* Atomics on one address keep one slice of the cache busy, and the others idle. */
    "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_red.sum",
    "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed",
    "lts__d_atomic_input_cycles_active.avg.pct_of_peak_sustained_elapsed",
    NULL,
};

static const char *const occupancy[] = {
    "sm__warps_active.avg.pct_of_peak_sustained_active",
    "sm__warps_active.avg.per_cycle_active",
    "sm__cycles_active.avg.pct_of_peak_sustained_elapsed",
    "smsp__warps_eligible.avg.per_cycle_active",
    "smsp__issue_active.avg.pct_of_peak_sustained_active",
    "sm__ctas_launched.sum",
    NULL,
};

static const char *const instructions[] = {
    "smsp__inst_executed.sum",
    "smsp__issue_active.avg.pct_of_peak_sustained_active",
    /* Divergence: with none, there are 32 for each of a warp's instructions. */
    "smsp__thread_inst_executed.sum",
    "smsp__thread_inst_executed_pred_on.sum",
    "smsp__sass_branch_targets.sum",
    "smsp__sass_branch_targets_threads_divergent.sum",
    "smsp__sass_inst_executed_op_global_ld.sum",
    "smsp__sass_inst_executed_op_global_st.sum",
    "smsp__sass_inst_executed_op_shared_ld.sum",
    "smsp__sass_inst_executed_op_shared_st.sum",
    "smsp__sass_inst_executed_op_local_ld.sum",
    "smsp__sass_inst_executed_op_local_st.sum",
    "smsp__sass_inst_executed_op_global_atom.sum",
    "smsp__sass_inst_executed_op_global_red.sum",
    "smsp__sass_inst_executed_op_shared_atom.sum",
    NULL,
};

static const char *const tensor[] = {
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
    "sm__inst_executed_pipe_tensor.sum",
    NULL,
};

const struct metric_preset metric_presets[] = {
    {"roofline", "operations by precision, DRAM bytes and their peaks", roofline, PRECISION_FP64},
    {"memory", "bytes, hit rates, coalescing, bank conflicts, spills and atomics", memory,
     PRECISION_COUNT},
    {"occupancy", "active and eligible warps, and how busy the SMs are", occupancy,
     PRECISION_COUNT},
    {"instructions", "instructions by kind, and divergence", instructions, PRECISION_COUNT},
    {"tensor", "the tensor cores' activity, and their operations by type", tensor,
     PRECISION_TENSOR_FP64},
    {0},
};

const struct metric_preset *metric_preset_find(const char *name)
{
    for (const struct metric_preset *preset = metric_presets; preset->name; preset++)
        if (strcmp(preset->name, name) == 0)
            return preset;
    return NULL;
}
