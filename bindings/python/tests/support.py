"""What the tests share."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
TINY = ROOT / "tests/data/map/tiny-workload.yaml"
BUFFERS = [("a", 0, 2, 40), ("b", 1, 3, 48), ("c", 2, 4, 40)]


def shared(path: str) -> Path:
    """A file of the public data, without which the test is skipped."""
    found = ROOT.parent / "shared/data" / path
    if not found.exists():
        pytest.skip(f"../shared/data/{path} is absent")
    return found


def python(*arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=cwd, check=False)


def command(*arguments: object) -> subprocess.CompletedProcess[str]:
    return python("-m", "tileplan", *arguments)
