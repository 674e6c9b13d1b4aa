"""Each command's flags as keywords, for type checkers and editors. `tileplan COMMAND --help` explains them."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
#: A path, a built-in name, what the file would hold, a `Hardware`, a `Workload`, a model or a DataFrame.
Input: TypeAlias = Any
Planner: TypeAlias = Literal["plan", "map", "place", "partition", "schedule", "critical-path", "critical_path"]


class Search(TypedDict, total=False):
    engine: Literal["auto", "milp", "exhaustive", "swap", "search", "loma", "greedy"]
    time_limit: float
    work_limit: int | None
    threads: int | None
    seed: int
    without: Sequence[str]
    output: Path | Sequence[Path] | None
    progress: bool | Callable[[dict[str, Any]], object]


class Planning(Search, total=False):
    write_model: Path | None
    certificate: Path | None


class Onnx(TypedDict, total=False):
    dim: Mapping[str, int]
    value: Mapping[str, float]
    shape: Mapping[str, str | Sequence[int]]


class Mappings(Planning, Onnx, total=False):
    hardware: Input
    mapping: Input
    set: Mapping[str, Any]
    precision: Mapping[str, int] | str
    objective: Literal["latency", "energy", "edp", "roofline"]
    slack: float | None
    spatial: Literal["given", "search", "mixed"]
    timing: Literal["buffered", "zigzag"]
    replay: bool
    bypass: str | Sequence[str]
    pad: Literal["rough", "none", "any"]
    even: bool
    all_layers: bool
    write_mapping: Path | None


class Plan(Mappings, total=False):
    max_latency: float | None
    operators: Literal["all", "products"]
    fuse: Literal["none", "tensors", "tiles"]
    fuse_depth: int
    share: Literal["none", "views", "in-place", "overlap"]


class Map(Mappings, total=False):
    layer: str | Sequence[str]
    max_port_cycles: int | None
    lpf_limit: int
    evaluate: Input
    orderings: Path | None


class Place(Planning, Onnx, total=False):
    capacity: int | None
    alignment: int | None
    pools: Input
    share: Literal["none", "views", "in-place", "overlap"]
    kernels: Sequence[Literal["reference", "cmsis", "cmsis-dsp", "cmsis-mve"]] | str
    scratch: int | None
    keep_input: str | Sequence[str]
    replan: bool


class Partition(Planning, Onnx, total=False):
    matmul: str | Sequence[int]
    groups: int
    layer: str | Sequence[str]
    target: Input
    tiles: int
    memory_proportion: float
    memory_limit: int
    relax: bool
    dtype: Literal["f16", "f32"]
    partials: Literal["f16", "f32"]
    tile_order: Literal["standard", "fc-backward", "fc-weight-update"]
    objective: Literal["cycles", "memory", "tiles"]
    max_cycles: int | None
    constraints: Input
    vertices: Literal["all", "amp"]
    off_chip: bool
    front: bool


class Schedule(Planning, total=False):
    block: str | None
    keep_order: bool
    independent: bool
    allow_input_faults: bool
    streams: str | Sequence[str]
    machine: Input
    vmem: str | tuple[int, int]
    lds: str | tuple[int, int]
    scheduler: Literal["sequential", "round-robin", "random", "priority", "cooperative"]
    cost: Literal[
        "none",
        "uniform",
        "list",
        "min-nops",
        "wait-cnt-nop",
        "linear-weighted",
        "linear-weighted-simple",
        "linear-weighted-simple-stream-k",
    ]
    weights: Input
    explain: bool


class CriticalPath(Planning, total=False):
    grid: str | tuple[int, int]
    ranks: int
    transport: Input
    total: Literal["no-overlap", "overlap"]
    layout: Literal["cyclic", "grid", "free"]
    model: Literal["corrected", "legacy"]
    messages: Literal["blocks", "ranks"]
    solve: Literal["forward", "backward", "both"]
    rhs: int
    factor: bool
    ordering: Literal["natural", "amd"]
    permutation: Input
    inverse: bool
    max_width: int
    histogram: Path | None


class Explore(Search, total=False):
    minimise: Literal["area", "energy", "latency", "edp"] | None
    set: Mapping[str, Any]
    no_skip: bool
    shard: str | None
    merge: Sequence[Input]
    rows_only: bool
    write_hardware: Path | None
