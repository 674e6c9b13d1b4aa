"""The commands as functions. Their keywords are the flags, with `_` for `-` and the same defaults."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._inputs import as_input, to_json
from ._results import Result, Verdict, verdict_on
from ._run import run, sweep
from ._tables import Row, Table, flat

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _flags
    from ._flags import Input


def plan(workload: Input = None, **flags: Unpack[_flags.Plan]) -> Result:
    """Plans a whole network: loop orders, what stays on chip, execution order and memory."""
    return run("plan", workload, flags)


def map(workload: Input, **flags: Unpack[_flags.Map]) -> Result:
    """Chooses each layer's loop order and memory allocation. `hardware` is required."""
    return run("map", workload, flags)


def place(input: Input, **flags: Unpack[_flags.Place]) -> Result:
    """Packs buffers with lifetimes into an arena. They may be rows or a DataFrame too."""
    return run("place", input, flags)


def partition(workload: Input = None, **flags: Unpack[_flags.Partition]) -> Result:
    """Splits a network's layers, or one `matmul`, over tiles. `target` is required."""
    return run("partition", workload, flags)


def schedule(inputs: Input, *more: Input, **flags: Unpack[_flags.Schedule]) -> Result:
    """Orders the instructions of a kernel's main loop, or of several streams."""
    return run("schedule", [inputs, *more] if more else inputs, flags)


def critical_path(input: Input, **flags: Unpack[_flags.CriticalPath]) -> Result:
    """Prices and lays out a distributed triangular solve. `grid` or `ranks` is required."""
    return run("critical-path", input, flags)


def explore(space: Input = None, **flags: Unpack[_flags.Explore]) -> Result:
    """Sweeps a space of chips for the front of area, energy and latency."""
    return sweep(space, flags)


def compare(planner: _flags.Planner, input: Input = None, **flags: Any) -> Result:
    """Runs every engine of a planner. The result has `agree`, and `results` with one for each engine."""
    return run(planner.replace("_", "-"), input, flags, compares=True)


def check(file: Input, after: Input = None, *, machine: Input = None, allow_input_faults: bool = False) -> Verdict:
    """Verifies a result (a `Result`, its dict or its path), or assembly and a later version of it."""
    inputs = {"file": as_input(file), "after": as_input(after), "machine": as_input(machine)}
    return verdict_on(inputs | {"allow-input-faults": allow_input_faults})


def blocks(kernel: Input, *, machine: Input = None) -> Table:
    """Lists a kernel's functions and loops, as `schedule --list` does."""
    listed = json.loads(_native.list_blocks(to_json({"inputs": as_input(kernel), "machine": as_input(machine)})))
    return Table(Row(flat(block), block) for block in listed["blocks"])


@overload
def models() -> Table: ...
@overload
def models(name: str) -> str: ...
def models(name: str | None = None) -> Table | str:
    """Lists the built-in files, or gives the text of one."""
    return Table(Row(each) for each in json.loads(_native.models())) if name is None else _native.model(name)
