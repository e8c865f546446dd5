"""Every function that the headers describe has a table. The headers are read here without clang."""

import re
from pathlib import Path

import pytest

# Its number, the index of its parameters' type (0 for none), and its name.
ROW = re.compile(r"^\[(\d+)\] = \{\d+, (\d+)\}, /\* (\w+) \*/", re.MULTILINE)


def table(kp, name):
    path = kp.build / "generated" / "agent" / "tables" / f"{name}.c"
    if not path.exists():
        pytest.skip(f"the {name} table was not built: its headers are missing")
    return {row[3]: (int(row[1]), row[2] != "0") for row in ROW.finditer(path.read_text())}


def headers(kp, variable, *names):
    cache = (kp.build / "CMakeCache.txt").read_text()
    folder = Path(re.search(rf"^{variable}:\w+=(.*)", cache, re.MULTILINE)[1])
    return "".join((folder / name).read_text() for name in names)


@pytest.mark.parametrize(
    "domain, metas",
    [
        ("driver", ["cuda", "cudaGL", "cudaVDPAU"]),
        ("runtime", ["cuda_runtime_api", "cuda_gl_interop", "cuda_vdpau_interop"]),
    ],
)
def test_every_cuda_function(kp, domain, metas):
    rows = table(kp, f"cuda_{domain}")
    text = headers(kp, "CUPTI_INCLUDE_DIR", f"cupti_{domain}_cbid.h")
    ids = {name: int(n) for name, n in re.findall(r"TRACE_CBID_(_*cu\w+) *= *(\d+)", text)}
    assert len(ids) > 400 and {name: number for name, (number, _) in rows.items()} == ids
    text = headers(kp, "CUPTI_INCLUDE_DIR", *(f"generated_{meta}_meta.h" for meta in metas))
    described = set(re.findall(r"^\} (\w+)_params;", text, re.MULTILINE)) & set(ids)
    assert len(described) > 300 and [name for name in described if not rows[name][1]] == []


def test_every_opencl_function(kp):
    rows = table(kp, "opencl")
    files = ["CL/cl.h", "CL/cl_ext.h", "CL/cl_gl.h", "CL/cl_egl.h"]
    text = headers(kp, "OPENCL_INCLUDE_DIR", *files)
    declared = set(re.findall(r"CL_API_CALL\s+(cl[A-Z]\w+)\s*\(", text))
    declared = {name for name in declared if not re.search(r"_(t|fn)$", name)}
    assert len(declared) > 150 and [name for name in declared if name not in rows] == []
    assert all(has_parameters for _, has_parameters in rows.values())


def test_the_tables_add_no_mass_of_relocations(kp):
    if kp.is_sanitized:
        pytest.skip("the sanitizers add relocations of their own")
    relocations = kp.execute("readelf", "--relocs", kp.agent).stdout
    assert 0 < relocations.count("_RELATIVE") < 1500
