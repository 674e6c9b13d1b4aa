"""Times `tileplan-verify` on tileplan's results. It must be built beside the `tileplan` binary."""

import statistics
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import tomllib

from common import ROOT, Bench, measure, print_table

ARCHITECTURES = {
    "tpu_like": "tpu_like",
    "meta_prototype": "meta_prototype_like",
    "edge_tpu_like": "edge_tpu_like",
    "tesla_npu_like": "tesla_npu_like",
    "ascend_like": "ascend_like",
    "eyeriss_like": "default",
}
SETTLED = ("optimal", "infeasible")
HEADER = ["results", "proved by tileplan", "certified", "uncertified", "rejected", "CPU s", "most MiB"]

Command = Sequence[object]


def verified(bench: Bench, title: str, commands: Iterable[Command], by_layer: bool = False) -> list[object]:
    """A row for the results that tileplan proves or, `by_layer`, for their distinct layers."""
    verdicts: Counter[str] = Counter()
    cpu_seconds = peak_mib = 0.0
    for command in commands:
        with tempfile.TemporaryDirectory() as folder:
            result, proof = Path(folder, "result.json"), Path(folder, "proof.json")
            claims = bench.run(*command, "--threads=1", "--output", result, "--certificate", proof).result
            if not by_layer and claims["status"] not in SETTLED:
                continue
            run = measure([bench.binary.with_name("tileplan-verify"), result, proof, "--json"])
        pairs = zip(claims["layers"], run.result["layers"], strict=True) if by_layer else [(claims, run.result)]
        distinct = {str(claim.get("problem")): found for claim, found in pairs if claim["status"] in SETTLED}
        verdicts.update(found["verdict"] for found in distinct.values())
        cpu_seconds, peak_mib = cpu_seconds + run.cpu_seconds, max(peak_mib, run.peak_mib)
    return [title, verdicts.total(), *(verdicts[verdict] for verdict in HEADER[2:5]), cpu_seconds, peak_mib]


def six_architectures(folder: Path, timing: str) -> Iterable[Command]:
    for (hardware, mapping), objective in product(ARCHITECTURES.items(), ("energy", "latency", "edp")):
        files = ["--hardware", folder / f"hardware/{hardware}.yaml", "--mapping", folder / f"mapping/{mapping}.yaml"]
        yield ["map", folder / "workload/resnet18.onnx", *files, "--objective", objective, "--timing", timing]


def small_layers() -> Iterable[Command]:
    """The runs of the suite, one layer each."""
    suite = tomllib.loads((ROOT / "benchmarks/small-layers.toml").read_text())
    for case in suite.pop("case"):
        settings = {key: value if isinstance(value, list) else [value] for key, value in (suite | case).items()}
        start = [*settings.pop("planner"), ROOT / "benchmarks" / settings.pop("input")[0]]
        for values in product(*settings.values()):
            yield [*start, *(f"--{key}={value}" for key, value in zip(settings, values, strict=True))]


def certificate_cost(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = ["plan", "--threads=1", "--time-limit=120"]
        flags: list[Command] = [[], ["--certificate", Path(folder, "proof.json")]]
        runs = [[bench.run(*command, *flag).cpu_seconds for flag in flags] for _ in range(15)]
    plain, with_certificate = (statistics.median(column) for column in zip(*runs, strict=True))
    row = [plain, with_certificate, f"{with_certificate / plain - 1:+.1%}"]
    print_table("A bare `tileplan plan`, median CPU s of 15 runs", ["alone", "with `--certificate`", "change"], [row])


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    rows = [verified(bench, "a bare `tileplan plan`", [["plan", "--time-limit=120"]])]
    for network in ("mobilenetv2", "transformer-block"):
        rows.append(verified(bench, f"`plan {network}`", [["plan", network, "--time-limit=120"]]))
    rows.append(verified(bench, "`small-layers.toml`", small_layers()))
    rows.append(verified(bench, "`partition resnet18` on Mk2", [["partition", "resnet18", "--target=mk2"]], True))
    if folder := bench.data("map"):
        for timing in ("buffered", "zigzag"):
            title = f"ResNet-18's shapes on six architectures, `{timing}`"
            rows.append(verified(bench, title, six_architectures(folder, timing), True))
    if folder := bench.data("place"):
        files = sorted(
            file for kind in ("minimalloc/*.csv", "traces/*.csv", "tflite/*.tflite") for file in folder.glob(kind)
        )
        rows.append(verified(bench, "public placements", (["place", file] for file in files)))
    print_table("Results through `tileplan-verify`", HEADER, rows)
    certificate_cost(bench)


if __name__ == "__main__":
    main()
