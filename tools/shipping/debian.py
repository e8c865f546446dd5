"""An installed tree as a .deb, with its files where Debian keeps them."""

import gzip
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

CONTROL = """\
Package: kernpath
Version: {version}
Architecture: {architecture}
Maintainer: {maintainer}
Installed-Size: {kilobytes}
Depends: libc6 (>= {glibc})
Suggests: python3 (>= 3.9)
Section: devel
Priority: optional
Description: GPU tracer and profiler for CUDA, OpenCL, SYCL and Level Zero
 In front of an unmodified program, "kernpath record" tells which line of it
 launched each GPU kernel, and what that cost. It needs no rebuild, daemon or
 privilege.
"""
COPYRIGHT = """\
Copyright: the kernpath project

kernpath is under the Apache License 2.0: see /usr/share/common-licenses/Apache-2.0.
licenses/README lists the libraries that are linked into it, with their terms.
"""
# Python leaves its caches beside the package, and dpkg would leave the folder for them.
BEFORE_REMOVAL = """\
#!/bin/sh
set -e
rm -rf "${DPKG_ROOT:-}/usr/lib/python3/dist-packages/kernpath/__pycache__"
"""


def maintainer() -> str:
    """The project has no address. Whoever publishes a package gives their own, as for dch."""
    name = os.environ.get("DEBFULLNAME") or "The kernpath project"
    address = os.environ.get("DEBEMAIL", "")
    if "<" in address:
        return address
    return f"{name} <{address}>" if address else name


def arrange(share: Path) -> None:
    (share / "zsh/site-functions").rename(share / "zsh/vendor-completions")
    (share / "doc/kernpath/copyright").write_text(COPYRIGHT)
    for page in list(share.glob("man/*/*")):
        Path(f"{page}.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
        page.unlink()


def build(tree: Path, version: str, glibc: str, scratch: Path, output: Path) -> None:
    root = scratch / "deb"
    shutil.copytree(tree, root / "usr")
    arrange(root / "usr/share")
    files = sorted(path for path in root.rglob("*") if path.is_file())
    sums = [f"{hashlib.md5(f.read_bytes()).hexdigest()}  {f.relative_to(root)}\n" for f in files]
    control = CONTROL.format(
        version=version,
        maintainer=maintainer(),
        architecture=subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip(),
        kilobytes=sum(file.stat().st_size // 1024 + 1 for file in files),
        glibc=glibc,
    )
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(control)
    (root / "DEBIAN/md5sums").write_text("".join(sums))
    (root / "DEBIAN/prerm").write_text(BEFORE_REMOVAL)
    (root / "DEBIAN/prerm").chmod(0o755)
    # xz, because a dpkg as old as glibc 2.28 reads no zstd.
    command = ["dpkg-deb", "--root-owner-group", "-Zxz", "--build", str(root), str(output)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
