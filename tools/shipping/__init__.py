"""Makes what is shipped around the binaries: pages, completions, licences and the packages."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
