"""Times `tileplan plan --fuse` on the built-in networks and machines, and measures its rules left out."""

from itertools import product

from common import Bench, gap, print_table

NETWORKS = ["resnet18", "mobilenetv2", "transformer-block"]
MACHINES = {
    "systolic": ["--mapping=systolic"],
    "dot-product": ["--spatial=given"],
    "scratchpad": ["--spatial=given"],
}
LIMITS = ["--threads=1", "--time-limit=120"]


def savings(bench: Bench, objective: str) -> None:
    rows = []
    for (machine, unrollings), network in product(MACHINES.items(), NETWORKS):
        command = ["plan", network, "--hardware", machine, *unrollings, "--objective", objective, *LIMITS]
        unfused = bench.run(*command, "--fuse=none").result["objective"]
        row: list[object] = [machine, network]
        for fuse in ("tensors", "tiles"):
            run = bench.run(*command, "--fuse", fuse)
            status = run.result["status"] if gap(run.result) == 0 else f"gap {gap(run.result):.2%}"
            row += [f"{1 - run.result['objective'] / unfused:.1%}", status, run.cpu_seconds, run.peak_mib]
        rows.append(row)
    header = [
        "machine",
        "network",
        "`tensors` saves",
        "status",
        "CPU s",
        "MiB",
        "`tiles` saves",
        "status",
        "CPU s",
        "MiB",
    ]
    print_table(f"`--fuse` for the least {objective}, in the model, with given unrollings", header, rows)


def bare_plan(bench: Bench) -> None:
    rows = []
    for flags in [[], ["--without=slack-hint"], ["--fuse=none"], ["--slack=1"]]:
        run = bench.run("plan", *LIMITS, *flags)
        figures = [run.result["status"], run.result["metrics"]["latency"], run.result["metrics"]["energy"]]
        rows.append([" ".join(flags) or "none", *figures, run.cpu_seconds, run.peak_mib])
    print_table("A bare `tileplan plan`", ["flags", "status", "cycles", "pJ", "CPU s", "MiB"], rows)


def rules(bench: Bench) -> None:
    rows = []
    command = ["plan", "mobilenetv2", "--hardware=dot-product", "--spatial=given", "--fuse=tiles", *LIMITS]
    for rule in ["", "larger-room", "lazy-layers"]:
        run = bench.run(*command, "--objective=energy", *([f"--without={rule}"] if rule else []))
        rows.append([rule or "nothing", run.result["status"], run.result["work"], run.cpu_seconds])
    print_table("MobileNetV2 in bands on `dot-product`", ["without", "status", "nodes", "CPU s"], rows)


def main() -> None:
    bench = Bench.from_arguments(__doc__)
    bare_plan(bench)
    for objective in ("energy", "latency"):
        savings(bench, objective)
    rules(bench)


if __name__ == "__main__":
    main()
