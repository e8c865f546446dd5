"""A trace shaped like GPT-2 training in PyTorch: the real names and depths, with invented times.

For a benchmark of 10 million launches:

    mkdir -p big.kpath/one
    python3 tests/e2e/scripted_gpt2.py 16000 | build/tests/bin/write_trace big.kpath/one
"""

import random
import sys

import scripted
from scripted import MS, US, inferred, native, operator, python

TORCH = "/venv/lib/python3.12/site-packages/torch"
STEP_NS = 40 * MS
LAYERS = 12


def elementwise(functor):
    arguments = f"at::native::{functor}, std::array<char*, 3ul> "
    return f"void at::native::vectorized_elementwise_kernel<4, {arguments}>(int, {arguments})"


def strided(function, scalar):
    inner = (
        f"at::native::{function}(at::TensorIteratorBase&)::{{lambda()#3}}::operator()() const::"
        f"{{lambda()#7}}::operator()() const::{{lambda({scalar})#1}}"
    )
    loop = (
        f"at::native::gpu_kernel_impl_nocast<{inner}>(at::TensorIteratorBase&, {inner} const&)::"
        "{lambda(int)#1}"
    )
    return f"void at::native::elementwise_kernel<128, 2, {loop}>(int, {loop})"


def gemm(layout, tile):
    return (
        f"sm90_xmma_gemm_bf16bf16_bf16f32_f32_{layout}_n_tilesize{tile}x64_warpgroupsize2x1x1"
        "_execute_segment_k_off_kernel__5x_cublas"
    )


def anonymous(name):
    return f"void at::native::(anonymous namespace)::{name}(int, float const*, float*)"


def adam(functor):
    scope = "at::native::(anonymous namespace)::"
    return anonymous(f"multi_tensor_apply_kernel<{scope}TensorListMetadata<2>, {scope}{functor} >")


ADD = elementwise("CUDAFunctor_add<float>")
CAST = strided("direct_copy_kernel_cuda", "c10::BFloat16")
SUM = (
    "void at::native::reduce_kernel<128, 4, at::native::ReduceOp<float, at::native::func_wrapper_t"
    "<float, at::native::sum_functor<float, float, float> >, unsigned int, float, 4> >(int)"
)
FLASH = "void pytorch_flash::flash_%s_kernel<Flash_kernel_traits<64, 128, 128, 4, true> >(Params)"

# Each operator's kernels with their microseconds, then its autograd node and that node's kernels.
OPERATORS = {
    "linear": (
        [(CAST, 6), (CAST, 4), (gemm("tn", "128x128"), 70)],
        "AddmmBackward0",
        [(gemm("nn", "128x128"), 72), (gemm("nt", "128x256"), 85), (SUM, 14), (CAST, 5)],
    ),
    "layer_norm": (
        [(anonymous("vectorized_layer_norm_kernel<float, float>"), 21)],
        "NativeLayerNormBackward0",
        [
            (anonymous("layer_norm_grad_input_kernel<float, float>"), 30),
            (anonymous("GammaBetaBackwardCUDAKernel_32x32<float, float>"), 25),
        ],
    ),
    "scaled_dot_product_attention": (
        [(FLASH % "fwd", 110)],
        "ScaledDotProductFlashAttentionBackward0",
        [(FLASH % "bwd_dq_dk_dv", 290), (FLASH % "bwd_convert_dq", 12)],
    ),
    "gelu": (
        [(strided("GeluCUDAKernelImpl", "float"), 38)],
        "GeluBackward0",
        [(strided("GeluBackwardCUDAKernelImpl", "float, float"), 55)],
    ),
    "add": ([(ADD, 18)], "AccumulateGrad", [(ADD, 9), (elementwise("FillFunctor<float>"), 2)]),
    "cross_entropy_loss": (
        [(anonymous("cunn_SoftMaxForward<4, float, LogSoftMaxForwardEpilogue>"), 1400)],
        "LogSoftmaxBackward0",
        [(anonymous("cunn_SoftMaxBackward<4, float, LogSoftMaxBackwardEpilogue>"), 1700)],
    ),
}

MODULE_CALL = [
    python("_wrapped_call_impl", f"{TORCH}/nn/modules/module.py", 1775),
    python("_call_impl", f"{TORCH}/nn/modules/module.py", 1786),
]


def library(function, name="libtorch_cpu.so"):
    return native(function, module=f"{TORCH}/lib/{name}")


def dispatch(name, kernel):
    frames = [operator(f"aten::{name}")]
    for level in range(6):
        frames += [library(f"c10::impl::wrap_kernel_functor_unboxed_<{level}>::call")] * 11
        frames.append(operator("aten::empty" if level % 2 else "aten::_to_copy"))
    launcher = library(f"launch_{len(kernel)}", "libtorch_cuda.so")
    return frames + [launcher, native("cudaLaunchKernel", module="/usr/lib/libcudart.so.13")]


def model(function, line):
    return MODULE_CALL + [python(function, "/work/model.py", line)]


def forward_operators():
    attention, mlp = model("Block.forward", 104), model("Block.forward", 105)
    block = [
        (attention, "layer_norm"),
        (attention + model("Attention.forward", 56), "linear"),
        (attention + model("Attention.forward", 64), "scaled_dot_product_attention"),
        (attention + model("Attention.forward", 75), "linear"),
        (attention, "add"),
        (mlp, "layer_norm"),
        (mlp + model("MLP.forward", 88), "linear"),
        (mlp + model("MLP.forward", 89), "gelu"),
        (mlp + model("MLP.forward", 90), "linear"),
        (mlp, "add"),
    ]
    return [(model("GPT.forward", 181) + path, name) for path, name in block] * LAYERS + [
        (model("GPT.forward", 182), "layer_norm"),
        (model("GPT.forward", 186), "linear"),
        (model("GPT.forward", 187), "cross_entropy_loss"),
    ]


def step_at(line):
    return [
        native("_start", module="/usr/bin/python3.12"),
        native("__libc_start_main", module="/lib/x86_64-linux-gnu/libc.so.6"),
        python("<module>", "/work/train.py", 71),
        python("main", "/work/train.py", 62),
        python("train_step", "/work/train.py", line),
    ]


def launches():
    """Yields the phase, the path, the kernel and its microseconds for each launch of a step."""
    for path, name in forward_operators():
        for kernel, time in OPERATORS[name][0]:
            yield "forward", step_at(41) + path + dispatch(name, kernel), kernel, time
    caller = inferred(step_at(42) + [python("backward", f"{TORCH}/_tensor.py", 625)])
    for _, name in reversed(forward_operators()):
        _, node, kernels = OPERATORS[name]
        engine = [library("torch::autograd::Engine::evaluate_function"), operator(node)]
        for kernel, time in kernels:
            yield "backward", caller + engine + dispatch("mm", kernel), kernel, time
    optimizer = step_at(43) + [python("_multi_tensor_adam", f"{TORCH}/optim/adam.py", 773)]
    for name in ("Mul", "Lerp", "Addcmul", "Sqrt", "Div", "Add", "Addcdiv"):
        kernel = adam(f"{name}Functor<float, 2>")
        for _ in range(5):
            yield "optimizer", optimizer + dispatch(f"_foreach_{name.lower()}_", kernel), kernel, 90


def gpt2(steps):
    process = scripted.Process(pid=4411, command="python train.py --batch 8")
    jitter = random.Random(1)
    phases = {}
    now = 200 * US
    upload = step_at(40) + dispatch("to", "")
    process.copy(scripted.H2D, 65536, 100 * US, 9 * US, upload, ["step"], from_memory=1)
    for phase, path, kernel, time in launches():
        duration = int(time * US * jitter.uniform(0.9, 1.1))
        process.kernel(kernel, now, duration, path, ["step", phase], grid=96, block=128)
        phases.setdefault(phase, [now, now])[1] = now + duration
        now += duration + 12 * US
    for phase, (start, end) in phases.items():
        process.region(["step", phase], start, end - start)
    process.region(["step"], 0, now)
    process.repeat(steps - 1, STEP_NS)
    return process.end(steps * STEP_NS)


if __name__ == "__main__":
    sys.stdout.write(gpt2(int(sys.argv[1])).script())
