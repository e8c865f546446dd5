"""The npm packages that check and test the page. Building it needs none of them."""

import os
import shutil
import subprocess
from pathlib import Path

WEB = Path(__file__).resolve().parents[1] / "web"
MODULES = WEB / "node_modules"
LOCK_FILE = WEB / "package-lock.json"
# A copy of the lock file that the packages were installed from.
INSTALLED = MODULES / ".installed.json"


def is_installed() -> bool:
    return INSTALLED.exists() and INSTALLED.read_bytes() == LOCK_FILE.read_bytes()


def install() -> bool:
    if not is_installed() and shutil.which("npm"):
        command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
        if subprocess.run(command, cwd=WEB).returncode == 0:
            shutil.copyfile(LOCK_FILE, INSTALLED)
    return is_installed()


def chromium() -> str:
    return shutil.which(os.environ.get("CHROMIUM", "chromium")) or ""


def why_no_browser() -> str:
    """Empty if the page can be driven in a browser."""
    if not chromium():
        return "no chromium on PATH, or where CHROMIUM says"
    if not shutil.which("node") or not (MODULES / "playwright-core").exists():
        return "node or Playwright is missing: run `npm ci` in web/"
    return ""
