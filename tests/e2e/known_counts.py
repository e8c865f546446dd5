"""What traces of examples/cuda/roofline.cu and examples/python/mlp.py must show, new or stored."""

import pytest

from harness import ROOT, functions, line_of

MLP = ROOT / "examples" / "python" / "mlp.py"
READ, WRITTEN = "dram__bytes_read.sum", "dram__bytes_write.sum"
LONG, SHORT, DEGREE = 1 << 27, 1 << 20, 1024
SCALES = {"predict": 1, "correct": 2}
# For a scale of 1: the precision, the operations and the bound.
KERNELS = {
    "axpy": ("fp32", 2 * LONG, "memory"),
    "polynomial<float>": ("fp32", 2 * DEGREE * SHORT, "compute"),
    "polynomial<double>": ("fp64", 2 * DEGREE * SHORT, "compute"),
    "tiles": ("tensor_fp16", 2 * DEGREE * 16**3 * SHORT // 32, "compute"),
}


def short(name):
    return name.removeprefix("void ").split("(")[0]


def by_caller(trace, *flags):
    """The counters of each launch, by its caller and its kernel."""
    return {
        (caller, short(row["name"])): row["counters"]
        for row in trace.rows("tree", *flags)
        for caller in SCALES
        if row["kind"] == "kernel" and any(short(f or "") == caller for f in functions(row))
    }


def operations(counters, precision):
    if precision == "tensor_fp16":
        names = [n for n in counters if n.startswith("sm__ops_path_tensor_src_fp16")]
        return sum(counters[name] for name in names if name.endswith(".sum"))
    letter = {"fp32": "f", "fp64": "d"}[precision]
    name = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum".format
    add, multiply, both = (counters[name(letter + kind)] for kind in ("add", "mul", "fma"))
    return add + multiply + 2 * both


def check_example(trace, *flags):
    paths = by_caller(trace, *flags)
    assert len(paths) == len(SCALES) * len(KERNELS)
    for (caller, kernel), counters in paths.items():
        precision, count, _ = KERNELS[kernel]
        assert operations(counters, precision) == SCALES[caller] * count, (caller, kernel)
    for caller, scale in SCALES.items():
        counters = paths[caller, "axpy"]
        assert counters[READ] + counters[WRITTEN] == pytest.approx(12 * scale * LONG, rel=0.05)

    rows = {short(row["name"]): row for row in trace.rows("roofline", *flags)}
    for kernel, (precision, count, bound) in KERNELS.items():
        row = rows[kernel]
        assert (row["precision"], row["flops"], row["bound"]) == (precision, 3 * count, bound)
        assert 0.3 < row["peak_share"] <= 1.01
    assert rows["axpy"]["intensity"] == pytest.approx(2 / 12, rel=0.05)


def check_training_step(trace):
    lines = {
        row["stack"][0]["line"]: row
        for row in trace.report("roofline")["lines"]
        if row["stack"][0]["file"].endswith("/mlp.py")
    }
    product = 2 * 8192 * 4096 * 4096
    for code, products in (("inputs @ first", 1), ("hidden @ second", 1), (".backward()", 3)):
        row = lines[line_of(MLP, code)]
        assert row["by_precision"]["tensor_bf16"]["flops"] == products * product, code
        assert (row["precision"], row["bound"]) == ("tensor_bf16", "compute"), code
    assert lines[line_of(MLP, "functional.mse_loss")]["bound"] == "memory"
    assert lines[line_of(MLP, "functional.gelu")]["precision"] == "fp32"
    assert all(row["measured"] == row["count"] for row in lines.values())
    assert sum(row["share"] for row in lines.values()) == pytest.approx(1, abs=1e-4)
