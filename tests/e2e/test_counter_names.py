"""Counters' names, lists and checks, on the real CUPTI's host functions. No GPU is needed."""

import json
import re

import pytest

from harness import ROOT

CHIPS = ["TU102", "GA100", "AD102", "GH100", "GB100", "GB202"]
PRESETS = ["roofline", "memory", "occupancy", "instructions", "tensor"]
DURATION = "gpu__time_duration.sum"


class Machine:
    """Has the CUDA double's devices, which the real CUPTI takes for GH100s."""

    def __init__(self, kp):
        self.kp = kp
        cupti = kp.built("lib/libchip_double.so", "CUPTI 12.6 or later is missing")
        driver = kp.built("cuda-double/lib64")
        kp.env |= dict(KERNPATH_CUPTI=str(cupti), CHIP_DOUBLE="GH100", LD_LIBRARY_PATH=str(driver))
        for_sanitizers = cupti.with_name("libshallow_bind.so")
        if for_sanitizers.exists():
            kp.env["LD_PRELOAD"] = str(for_sanitizers)

    def list(self, *words, chip="GH100"):
        flags = ["--chip", chip, "--format=json"]
        result = self.kp.run("list", "counters", *flags, *words, status=None)
        if "does not know the chip" in result.stderr:
            pytest.skip(f"this CUPTI is older than {chip}")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def names(self, counters, **chip):
        first, *others = (row["name"] for row in self.list("-e", counters, **chip)["rows"])
        assert first == DURATION
        return others

    def refusal(self, *flags):
        """Of both commands."""
        message = self.kp.run("record", *flags, "touch", "ran", status=125).stderr
        printed = self.kp.run("env", *flags, status=2)
        assert (printed.stdout, printed.stderr) == ("", message)
        assert list(self.kp.folder.iterdir()) == []
        return message


@pytest.fixture
def machine(kp):
    return Machine(kp)


def variables(kp, *flags):
    lines = kp.run("env", "--format=dotenv", *flags).stdout.splitlines()
    pairs = (line.removeprefix("KERNPATH_").split("=", 1) for line in lines)
    return dict(pairs)


def test_the_list_has_names_units_and_descriptions_and_ends_with_their_number(machine):
    text = machine.kp.run("list", "counters", "--chip", "gh100").stdout
    rows = machine.list()["rows"]
    assert text.endswith(f"Chip: GH100\nTotal CUDA events: {len(rows)}\n") and len(rows) > 3000
    assert re.search(r"^dram__bytes_read +byte +# of bytes read from DRAM$", text, re.M)
    assert all(f"\n  {preset} " in text for preset in PRESETS)
    assert machine.kp.run("list", "counters").stdout == text
    assert machine.kp.run("record", "-L").stdout == text


def test_a_pattern_narrows_the_list(machine):
    rows = machine.list("^dram__bytes_")["rows"]
    assert [row["name"] for row in rows] == ["dram__bytes_read", "dram__bytes_write"]
    assert machine.kp.run("list", "counters", "nothing").stdout.endswith("events: 0\n")
    assert "list counters" in machine.kp.run("list", "counters", "(", status=2).stderr
    assert "knows GV100" in machine.kp.run("list", "counters", "--chip=X1", status=2).stderr


def test_a_chosen_set_shows_its_passes(machine):
    chosen = ["-e", "dram__bytes_read.sum", "-e", "sm__throughput"]
    assert machine.list(*chosen[:2])["chips"] == [{"chip": "GH100", "passes": 1}]
    (chip,) = machine.list(*chosen)["chips"]
    assert chip["passes"] > 1
    text = machine.kp.run("record", "-L", *chosen).stdout
    assert text.endswith(f"Passes: {chip['passes']}\nTotal CUDA events: 3\n")


@pytest.mark.parametrize(
    "written, names",
    [
        ("dram__bytes.sum.per_second", "dram__bytes.sum.per_second"),
        ("dram__bytes,dram__bytes.sum, ", "dram__bytes.sum"),
        ("lts__t_sector_hit_rate", "lts__t_sector_hit_rate.ratio"),
        ("sm__throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"),
        ("TPC.TriageCompute.sm__cycles_active", "TPC.TriageCompute.sm__cycles_active.sum"),
        ("regex:dram__bytes_.*", "dram__bytes_read.sum dram__bytes_write.sum"),
        (r"regex:dram__bytes\.m(in|ax)", "dram__bytes.max dram__bytes.min"),
        ("inst_executed", "smsp__inst_executed.sum"),
        ("inst_executed@4000", "smsp__inst_executed.sum"),
        ("CUDA.dram__bytes.avg", "dram__bytes.avg"),
        ("CUDA.Tesla_K20.domain_d.inst_executed@f100", "smsp__inst_executed.sum"),
        ("cuda:::Tesla_K20:domain_d:inst_executed", "smsp__inst_executed.sum"),
        ("cuda:::event:inst_executed:device=0", "smsp__inst_executed.sum"),
        ("cuda:::metric:dram_read_bytes:device=1", "dram__bytes_read.sum"),
        ("cuda:::dram__bytes.sum:device=0", "dram__bytes.sum"),
        ("cuda:::dram__bytes.per_second:stat=max:device=0", "dram__bytes.max.per_second"),
    ],
)
def test_spellings(machine, written, names):
    assert machine.names(written) == names.split()


@pytest.mark.parametrize("chip", CHIPS)
def test_every_chip_has_the_presets_and_the_old_names(machine, chip):
    source = (ROOT / "src/base/metrics/spelling.c").read_text()
    old_names = re.findall(r'^    \{"(\w+)",', source, re.M)
    assert len(machine.names(",".join(old_names), chip=chip)) == len(old_names) > 50
    sizes = [len(machine.names(preset, chip=chip)) for preset in PRESETS[1:4]]
    assert sizes == [19, 6, 15]


@pytest.mark.parametrize("chip", CHIPS)
def test_the_roofline_counts_each_tensor_type_once_with_a_dense_peak(machine, chip):
    prefix = "sm__ops_path_tensor_"
    names = [n.removeprefix(prefix) for n in machine.names("roofline", chip=chip)]
    counted = [name.removesuffix(".sum") for name in names if re.fullmatch(r"src_\w+\.sum", name)]
    offered = [row["name"].removeprefix(prefix) for row in machine.list(prefix, chip=chip)["rows"]]
    totals = [name for name in offered if re.match("src_(?!.*(sparsity|realtime|int[14]))", name)]
    assert sorted(counted) == sorted(totals)
    assert not [(a, b) for a in counted for b in counted if b.startswith(f"{a}_dst")]
    for total in counted:
        peak = names[names.index(f"{total}.sum") + 1]
        has_sparsity = any(name.endswith(f"{total}_sparsity_off") for name in offered)
        assert f"{total}{'_sparsity_off' * has_sparsity}.sum.peak" in peak
    assert sum(name.startswith("dram__") for name in names) == 3


def test_passes_are_said_before_the_program_starts(machine):
    result = machine.kp.run("record", "-e", "roofline", "sh", "-c", "echo started >&2")
    assert re.match(r".* the counters take \d+ passes on GH100: .*\nstarted\n", result.stderr)
    result = machine.kp.run("env", "-e", "dram__bytes", "--replay=none")
    assert result.stderr == "kernpath: the counters take 1 pass on GH100\n"
    assert machine.kp.run("env", "-q", "-e", "dram__bytes").stderr == ""


@pytest.mark.parametrize(
    "flags, says",
    [
        ("-e dram__byte_read.sum", "unknown counter 'dram__byte_read.sum'; the nearest are "
         "dram__bytes_read.sum, "),
        ("-e memory -e dram__bytes.sun", "unknown counter 'dram__bytes.sun'; the nearest are "
         "dram__bytes.sum, "),
        ("-e rooflien", "the nearest are roofline"),
        ("-e CUDA.inst_execute", "'CUDA.inst_execute'; the nearest are inst_executed"),
        ("-e launch__grid_size", "report kernels"),
        ("-e regex:dram", "unknown counter 'regex:dram': it matches no whole name"),
        ("-e regex:(", "no extended regular expression"),
        ("-e ,", "the list of counters is empty"),
        (f"-e {'x' * 5000}", "unknown counter 'xxx"),
        ("-e sm__ops_path_tensor_src_int4.sum", "the counter 'sm__ops_path_tensor_src_int4.sum' is "
         "not supported on this GPU (GH100), only on others such as TU102"),
        ("-e pcie__read_bytes,pcie__write_bytes,ipc", "the counter 'smsp__inst_executed.avg."
         "per_cycle_active' conflicts with 'pcie__read_bytes.sum': CUPTI cannot measure both"),
        ("--replay=none -e dram__bytes,sm__ops_path_tensor_src_bf16_dst_fp32,"
         "sm__ops_path_tensor_src_tf32_dst_fp32", "the counter 'sm__ops_path_tensor_src_tf32_dst_"
         "fp32.sum' conflicts with 'sm__ops_path_tensor_src_bf16_dst_fp32.sum' in one pass"),
        ("--replay=none -e sm__throughput", "takes several passes by itself: the set needs"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_list_is_refused(machine, flags, says):
    assert says in machine.refusal(*flags.split())


@pytest.mark.parametrize(
    "flags, says",
    [
        ("-e memory --pc-sampling", "--counters and --pc-sampling exclude each other"),
        ("-e memory --light", "--counters and --light exclude each other"),
        ("-e memory --gpu-metrics", "--counters and --gpu-metrics exclude each other"),
        ("-e memory -e gpu=nvidia,pc", "--counters and --pc-sampling exclude each other"),
        ("--gpu-metrics=100 --pc-mode=serial", "--gpu-metrics and --pc-sampling exclude"),
        ("--gpu-metrics=5", "--gpu-metrics takes from 10 to 20000 "),
        ("--gpu-metrics=often", "--gpu-metrics takes from 10 to 20000 "),
        ("-e memory --sources=nvtx", "the sources do not include cuda"),
        ("-e gpu=amd", "not 'gpu=amd'"),
        ("-e gpu=nvidia,pc@99", "takes a period from 5 to 31"),
        ("-e memory --replay=range", "kernel|none"),
        ("--kernel gemm", "--kernel chooses launches for --counters or --pc-mode=serial"),
        ("--pc-sampling --launch-count 1", "--launch-count chooses launches"),
        ("-e memory --kernel (", "--kernel"),
        ("-e memory --launch-count 0", "--launch-count takes a number from 1"),
        ("-e memory --launch-skip 99999999999", "--launch-skip takes a number below"),
    ],
)
def test_bad_options_are_refused(machine, flags, says):
    assert says in machine.refusal(*flags.split())


def test_options_reach_the_agent_as_variables(machine):
    flags = "-e ipc -e memory --replay=kernel --kernel gemm --launch-skip 2 --launch-count 3"
    expected = dict(COUNTERS="ipc,memory", KERNEL="gemm", LAUNCH_SKIP="2", LAUNCH_COUNT="3")
    assert variables(machine.kp, *flags.split()).items() >= expected.items()
    assert variables(machine.kp, "-e", "ipc", "--replay=none")["REPLAY"] == "none"
    assert variables(machine.kp, "--gpu-metrics")["GPU_METRICS"] == "2000"


def test_hpcruns_events(machine):
    kp = machine.kp
    assert not {"COUNTERS", "PC_SAMPLING"} & set(variables(kp, "-e", "gpu=nvidia"))
    assert variables(kp, "-e", "gpu=nvidia,pc")["PC_SAMPLING"] == "18"
    assert variables(kp, "-e", "gpu=nvidia,pc@12")["PC_SAMPLING"] == "12"
    assert variables(kp, "-e", "gpu=nvidia", "-e", "ipc@100")["COUNTERS"] == "ipc"
    assert "counters take no threshold: ipc@100" in kp.run("env", "-q", "-e", "ipc@100").stderr


def test_a_wrapper_that_cannot_check_leaves_it_to_the_agent(machine):
    kp, int4 = machine.kp, ["-e", "sm__ops_path_tensor_src_int4"]
    later = "will be checked when the program starts CUDA"
    mixed = {"CUDA_DOUBLE_DEVICES": 2, "CHIP_DOUBLE_OTHERS": "GA100"}
    assert later in kp.run("env", *int4, env=mixed).stderr
    assert later in kp.run("env", *int4, env={"CHIP_DOUBLE": "XY900"}).stderr
    (kp.folder / "libcuda.so.1").write_text("no driver")
    kp.env["LD_LIBRARY_PATH"] = str(kp.folder)
    assert f"{later}, because there is no NVIDIA GPU" in kp.run("env", *int4).stderr
    assert "--chip GH100' needs no GPU" in kp.run("list", "counters", status=2).stderr


def test_missing_permission_is_named_before_the_program_starts(machine):
    del machine.kp.env["CHIP_DOUBLE"]
    assert "NVreg_RestrictProfilingToAdminUsers=0" in machine.refusal("-e", "memory")


def test_a_program_with_a_sanitizer_runs_unmeasured(double):
    preload = {"LD_PRELOAD": double.kp.built("lib/libnvperf_host.so")}
    trace = double.play("counted", 3, flags=["-e", "sm__inst_executed"], env=preload)
    assert "AddressSanitizer" in trace.warnings()["counters-failed"]
    assert {row["counters"] for row in trace.rows("counters")} == {None}
