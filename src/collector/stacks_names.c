#include "collector/stacks_names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"
#include "base/prefix.h"

struct rule {
    const char *pattern;
    enum code_role role;
};

static const struct rule module_rules[] = {
    {"libkernpath-agent.so*", ROLE_PROFILER},
    {"libcupti[.-]*", ROLE_PROFILER},
    {"libxptifw.so*", ROLE_PROFILER},
    {"libcuda.so*", ROLE_DRIVER},
    {"libcudart[.-]*", ROLE_DRIVER},
    {"libOpenCL[.-]*", ROLE_DRIVER},
    {"libze_loader.so*", ROLE_DRIVER},
    {"libze_tracing_layer.so*", ROLE_DRIVER},
    {"libc[.-]*", ROLE_RUNTIME},
    {"libpthread[.-]*", ROLE_RUNTIME},
    {"libstdc++.so*", ROLE_RUNTIME},
    {"lib[at]san.so*", ROLE_RUNTIME},
    {"python", ROLE_PYTHON},
    {"python[0-9]*", ROLE_PYTHON},
    {"libpython[0-9]*", ROLE_PYTHON},
};

/* The first match counts. */
static const struct rule function_rules[] = {
    {"_start", ROLE_START},
    {"execute_native_thread_routine", ROLE_RUNTIME},
    {"_PyEval_EvalFrameDefault*", ROLE_PYTHON_LOOP},
    {"torch::autograd::Engine::*thread_init", ROLE_AUTOGRAD_THREAD},
    {"sycl::*::Scheduler::addCG", ROLE_SYCL_SUBMIT},
    {"sycl::*::GraphProcessor::enqueueCommand", ROLE_SYCL_VISIT},
    {"sycl::*::ExecCGCommand::enqueueImp*", ROLE_SYCL_ENQUEUE},
    /* The inside of a statically linked CUDA runtime. */
    {"__cudart[0-9]*", ROLE_DRIVER},
    {"libcudart_static_*", ROLE_DRIVER},
};

static enum code_role match_rules(const struct rule *rules, size_t count, const char *name,
                                  enum code_role otherwise)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(rules[i].pattern, name, 0) == 0)
            return rules[i].role;
    return otherwise;
}

enum code_role role_of_module(const char *path)
{
    return match_rules(module_rules, ARRAY_LENGTH(module_rules), basename(path), ROLE_PROGRAM);
}

enum code_role role_of_function(enum code_role module_role, const struct source_frame *source)
{
    if (!source->function)
        return module_role;
    /* A static CUDA runtime comes without lines, unlike the program's own cudaSomething(). */
    if (!source->file && fnmatch("cuda[A-Z]*", source->function, 0) == 0)
        return ROLE_DRIVER;
    return match_rules(function_rules, ARRAY_LENGTH(function_rules), source->function, module_role);
}

bool is_python_api(const char *function)
{
    return function && fnmatch("Py[A-Z_]*", function + (function[0] == '_'), 0) == 0;
}

/*
 * ATen's C++ name for an operator is NAME_OVERLOAD. An overload starts with a capital, or is made
 * of these words. One that is not listed stays in the name. The first match counts.
 */
static const char *const overload_words[] = {
    "_grad_input",  "_memory_format", "_dtype_layout", "_tensor_lr", "_start_step",
    "_dim_max",     "_dim_min",       "_dim_values",   "_x_scalar",  "_n_scalar",
    "_padding_idx", "_no_stats",      "_out",          "_out_mode",  "_correction",
    "_decimals",    "_device",        "_dim",          "_dimname",   "_dims",
    "_dtype",       "_float",         "_from",         "_generator", "_input",
    "_int",         "_low",           "_names",        "_other",     "_output",
    "_p",           "_periodic",      "_self",         "_source",    "_src",
    "_stable",      "_start",         "_to",           "_two",       "_unary",
    "_value",       "_values",        "_vec",          "_padding",   "_sizes",
    "_result",      "_msg",
};

/* Operators whose own names end in what looks like an overload. */
static const char *const whole_names[] = {
    "_cast_[A-Z]*",     "numpy_T",       "matrix_H",       "*_batch_dim", "*_with_dims",
    "*_grid_generator", "*broadcast_to", "*_polynomial_p", "_copy_from",  "_nested_get_values",
    "_resize_output",   "_values",       "align_to",       "dense_dim",   "is_set_to",
    "refine_names",     "sparse_dim",    "take_along_dim", "unique_dim",  "*_backward_input",
    "norm_except_dim",  "*_with_sizes",
};

static bool is_whole_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(whole_names); i++)
        if (fnmatch(whole_names[i], name, 0) == 0)
            return true;
    return false;
}

/* Where the last part of an overload starts, or NULL. */
static char *find_overload(char *name)
{
    size_t length = strlen(name);
    for (size_t i = length; i-- > 1;)
        if (name[i - 1] == '_' && isupper((unsigned char)name[i]))
            return name + i - 1;
    for (size_t i = 0; i < ARRAY_LENGTH(overload_words); i++) {
        size_t size = strlen(overload_words[i]);
        if (length > size && strcmp(name + length - size, overload_words[i]) == 0)
            return name + length - size;
    }
    return NULL;
}

/* A new string: the identifier that is all of `text` between `prefix` and `suffix`. Else NULL. */
static char *identifier_between(const char *text, const char *prefix, const char *suffix)
{
    if (!has_prefix(text, prefix))
        return NULL;
    const char *start = text + strlen(prefix), *end = start;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > start && strcmp(end, suffix) == 0 ? xstrndup(start, (size_t)(end - start)) : NULL;
}

char *operator_of(const char *function)
{
    AUTO_FREE char *name = identifier_between(function, "at::_ops::", "::call");
    if (name) {
        for (char *overload; !is_whole_name(name) && (overload = find_overload(name));)
            *overload = '\0';
        return xasprintf("aten::%s", name);
    }
    /* It runs any custom Function, whose Python frames then say which. */
    if (strcmp(function, "torch::autograd::PyNode::apply") == 0)
        return NULL;
    char *node = identifier_between(function, "torch::autograd::generated::", "::apply");
    return node ? node : identifier_between(function, "torch::autograd::", "::apply");
}

struct trace_frame placeholder_frame(struct definitions *definitions, const char *text)
{
    return (struct trace_frame){
        .offset = NONE64,
        .function = definitions_add_string(definitions, text),
        .kind = FRAME_NATIVE,
        .flags = FRAME_PLACEHOLDER,
    };
}
