#include "analysis/set_up.h"

#include <string.h>

#include "analysis/stack.h"

static const char *const name_parts[] = {
    /* Inductor, Triton and XLA time their candidates. */
    "autotune_to_one_config", "benchmark_all_configs", "Autotuner._bench",
    "AlgorithmSelectorCache.", "Autotuner::",
    /* NCCL fills a few buffers for each of its channels, and connects them at their first use. */
    "ncclCommInit", "ncclCommSplit", "ncclTransportP2pSetup", "PreconnectFunc", "initNCCLComm"};

/* PyTorch, Transformers and vLLM go through a model layer by layer. */
static const char *const python_names[] = {
    "init_process_group", "reset_parameters", "_init_weights",
    "load_state_dict",    "load_weights",     "from_pretrained",
};

static bool frame_sets_up(struct stack_frame frame)
{
    if (!frame.function)
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(name_parts); i++)
        if (strstr(frame.function, name_parts[i]))
            return true;
    if (frame.kind != FRAME_PYTHON)
        return false;
    /* Since Python 3.11 a method comes with its class. */
    const char *dot = strrchr(frame.function, '.'), *name = dot ? dot + 1 : frame.function;
    for (size_t i = 0; i < ARRAY_LENGTH(python_names); i++)
        if (strcmp(name, python_names[i]) == 0)
            return true;
    /* Behind a model's to() and cuda(). The name alone is too common. */
    return strcmp(name, "_apply") == 0 && frame.file && strstr(frame.file, "nn/modules/module.py");
}

bool path_sets_up(const struct definitions *definitions, uint32_t path, struct map *verdicts)
{
    for (const struct trace_path *node; (node = definitions_get(definitions, TRACE_PATH, path));
         path = node->parent) {
        uint64_t verdict = map_get(verdicts, node->frame);
        if (!verdict) {
            verdict = 1 + (node->frame && frame_sets_up(path_frame(definitions, path)));
            map_put(verdicts, node->frame, verdict);
        }
        if (verdict > 1)
            return true;
    }
    return false;
}
