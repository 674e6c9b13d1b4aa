"""Checked plans, lower bounds and optimality proofs for accelerators and their compilers.

Each command of `tileplan` is a function here. It takes the command's input first, and its flags as keywords.
"""

from ._calls import blocks, check, compare, critical_path, explore, map, models, partition, place, plan, schedule
from ._documents import Hardware, Workload
from ._errors import InputError, UncostedWarning
from ._native import __version__
from ._results import Result, Verdict
from ._tables import Table

__all__ = [
    "Hardware",
    "InputError",
    "Result",
    "Table",
    "UncostedWarning",
    "Verdict",
    "Workload",
    "__version__",
    "blocks",
    "check",
    "compare",
    "critical_path",
    "explore",
    "map",
    "models",
    "partition",
    "place",
    "plan",
    "schedule",
]
