"""What the benchmark scripts share: their flags, measured runs and Markdown tables."""

import argparse
import importlib.util
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Measured:
    """One finished process."""

    exit_code: int
    stdout: str
    stderr: str
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float

    @property
    def result(self) -> Any:
        """The JSON that it printed."""
        return json.loads(self.stdout)


def measure(command: Sequence[object], cwd: Path | None = None) -> Measured:
    """Runs a command to its end.

    GNU time starts it, since a child of this process would inherit this process's peak memory.
    """

    def children_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.NamedTemporaryFile("r") as peak_kib:
        timed = ["time", "--quiet", "--format=%M", f"--output={peak_kib.name}", *map(str, command)]
        cpu_before, started = children_cpu_seconds(), time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True, cwd=cwd, check=False)
        wall, cpu = time.perf_counter() - started, children_cpu_seconds() - cpu_before
        return Measured(done.returncode, done.stdout, done.stderr, wall, cpu, int(peak_kib.read()) / 1024)


@dataclass(frozen=True)
class Bench:
    """A benchmark's settings, from its command line."""

    binary: Path
    data_folder: Path
    full: bool

    @staticmethod
    def from_arguments(description: str | None) -> "Bench":
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--binary", type=Path, default=ROOT / "target/release/tileplan")
        parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="see docs/figures.md")
        parser.add_argument("--full", action="store_true", help="also run the slow cases")
        arguments = parser.parse_args()
        return Bench(arguments.binary.resolve(), arguments.data.resolve(), arguments.full)

    def run(self, *arguments: object) -> Measured:
        """Runs tileplan with --json. Bad usage or input is an error here."""
        measured = measure([self.binary, *arguments, "--json"])
        if measured.exit_code not in (0, 1):
            raise RuntimeError(f"tileplan {arguments}: {measured.stderr}")
        return measured

    def data(self, name: str) -> Path | None:
        """A file or folder of the data folder. If it is absent, says so."""
        path = self.data_folder / name
        if not path.exists():
            print(f"Skipped: {name} is not in the data folder.\n")
            return None
        return path


def has_peer(module: str, package: str) -> bool:
    """Whether a Python package is installed. If not, says so."""
    if importlib.util.find_spec(module) is None:
        print(f"Skipped: the package {package} is not installed.\n")
        return False
    return True


def records(path: Path) -> list[Any]:
    """The records of a JSON Lines file."""
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def gap(result: Any) -> float:
    """(objective - bound) / objective."""
    return 0.0 if result["status"] == "optimal" else float(1 - result["lower_bound"] / result["objective"])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table under a heading. Reals get three significant digits."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
        return f"{value:,}" if type(value) is int else str(value)

    lines = [header, ["---"] * len(header), *([cell(value) for value in row] for row in rows)]
    print(f"### {title}\n", *("| " + " | ".join(line) + " |" for line in lines), sep="\n", end="\n\n", flush=True)
