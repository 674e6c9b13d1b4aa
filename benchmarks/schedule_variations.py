"""Schedules seeded kernels that llc compiles, and has LLVM 22 judge each output.

It also deletes each wait and nop of some outputs in turn, and sees that the validator refuses every file to which
LLVM would add something. The exit code is 1 if anything is amiss.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from schedule_judge import additions, features, run
from schedule_kernels import HALVES, LOCAL, WORDS, Body

CHIPS = ["gfx90a", "gfx942", "gfx950"]
GLOBAL = "ptr addrspace(1)"
# Each intrinsic with the type of its factors and of its sum.
MULTIPLIES = [
    ("f32.16x16x16f16", HALVES, WORDS),
    ("f32.32x32x8f16", HALVES, "<16 x float>"),
    ("f32.4x4x4f16", HALVES, WORDS),
    ("f32.16x16x4f32", "float", WORDS),
    ("f64.16x16x4f64", "double", "<4 x double>"),
]
WIDE_MULTIPLIES = [("f32.16x16x32.f16", "<8 x half>", WORDS), ("f32.32x32x16.f16", "<8 x half>", "<16 x float>")]
SYNC = [
    'fence syncscope("workgroup") release',
    "call void @llvm.amdgcn.s.barrier()",
    'fence syncscope("workgroup") acquire',
]


class Loop(Body):
    """A kernel's main loop, in the making."""

    def __init__(self, rng: random.Random) -> None:
        super().__init__()
        self.rng = rng

    def address(self, space: str = GLOBAL, base: str = "%in", index: str = "%at") -> str:
        row = self.value(f"add i32 {index}, {self.rng.randrange(64) * 256}")
        return self.value(f"getelementptr {WORDS}, {space} {base}, i32 {row}")

    def fetch(self, kind: str) -> str:
        return self.value(f"load {kind}, {GLOBAL} {self.address()}, align 16")

    def shared(self) -> str:
        return self.address(LOCAL, "%lds", "%side")

    def element(self, vector: str, kind: str = WORDS) -> str:
        return self.value(f"extractelement {kind} {vector}, i32 {self.rng.randrange(4)}")

    def as_bits(self, x: str, call: str) -> str:
        bits = self.value(f"bitcast float {x} to i32")
        return self.value(f"bitcast i32 {self.value(call.format(bits))} to float")

    def packed(self, x: str) -> str:
        pair = self.value(f"bitcast float {x} to <2 x half>")
        square = self.value(f"fmul <2 x half> {pair}, {pair}")
        return self.value(f"call float @llvm.amdgcn.fdot2(<2 x half> {square}, <2 x half> {pair}, float {x}, i1 0)")

    def widened(self, x: str) -> str:
        wide = self.value(f"fpext float {x} to double")
        square = self.value(f"call double @llvm.fma.f64(double {wide}, double {wide}, double 1.0)")
        return self.value(f"fptrunc double {square} to float")

    def stored(self, x: str) -> str:
        words = self.value(f"insertelement {WORDS} <float 1.0, float 2.0, float 3.0, float 4.0>, float {x}, i32 0")
        self.lines.append(f"store {WORDS} {words}, {GLOBAL} {self.address(base='%out')}")
        return x

    def into_lds(self, x: str) -> str:
        arguments = f"{GLOBAL} {self.address()}, {LOCAL} %lds, i32 4, i32 0, i32 0"
        self.lines.append(f"call void @llvm.amdgcn.global.load.lds({arguments})")
        return x

    def steps(self, chip: str) -> list[Callable[[str], str]]:
        """Ways to make one float from another, each with waits or hazards of its own."""
        dpp = "call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 {}, i32 273, i32 15, i32 15, i1 0)"

        def added(load: Callable[[], str]) -> Callable[[str], str]:
            return lambda x: self.value(f"fadd float {x}, {self.value(load())}")

        return [
            lambda x: self.value(f"call float @llvm.amdgcn.exp2.f32(float {x})"),
            lambda x: self.value(f"fdiv float %scale, {x}"),
            lambda x: self.value(f"select i1 {self.value(f'fcmp olt float {x}, %scale')}, float 2.0, float {x}"),
            lambda x: self.as_bits(x, dpp),
            lambda x: self.as_bits(x, "call i32 @llvm.amdgcn.readfirstlane.i32(i32 {})"),
            lambda x: self.as_bits(x, "call i32 @llvm.amdgcn.ds.bpermute(i32 %lane, i32 {})"),
            added(lambda: f"load float, {GLOBAL} {self.address()}"),
            added(lambda: f"load float, ptr addrspace(4) {self.address('ptr addrspace(4)', '%table', '%trip')}"),
            added(lambda: f"load float, ptr {self.address('ptr', '%anywhere')}"),
            added(lambda: f"load atomic float, {GLOBAL} {self.address(base='%out')} acquire, align 4"),
            self.packed,
            self.widened,
            self.stored,
            *([] if chip == "gfx90a" else [self.into_lds]),
        ]


def kernel(seed: int, chip: str) -> str:
    """A product that prefetches, stages tiles in the local data share, and mixes in other work. It is LLVM IR."""
    rng = random.Random(seed)
    loop = Loop(rng)
    name, factor, total = rng.choice(MULTIPLIES + (2 * WIDE_MULTIPLIES if chip == "gfx950" else []))
    prefetched, sums = rng.randint(0, 4), [f"%sum{index}" for index in range(rng.randint(1, 4))]
    first = [f"%first{index} = load {WORDS}, {GLOBAL} %row{index}" for index in range(prefetched)]
    rows = [f"%row{index} = getelementptr {WORDS}, {GLOBAL} %mine, i32 {index * 64}" for index in range(prefetched)]
    for index in range(prefetched):
        loop.lines.append(f"store {WORDS} %tile{index}, {LOCAL} {loop.shared()}")
    tiles = [loop.fetch(WORDS) for _ in range(prefetched)]
    loop.lines += SYNC if prefetched else []

    x, steps, last_block, has_side_exit = "%x", rng.sample(loop.steps(chip), rng.randint(0, 4)), "loop", False
    for _ in range(rng.randint(1, 4)):
        for index, old in enumerate(sums):
            a = loop.value(f"load {factor}, {LOCAL} {loop.shared()}")
            b = loop.fetch(factor) if rng.random() < 0.2 else loop.value(f"load {factor}, {LOCAL} {loop.shared()}")
            arguments = f"{factor} {a}, {factor} {b}, {total} {old}, i32 0, i32 0, i32 0"
            sums[index] = loop.value(f"call {total} @llvm.amdgcn.mfma.{name}({arguments})")
        if "float" in total and rng.random() < 0.4:
            x = loop.value(f"fmul float {x}, {loop.element(rng.choice(sums), total)}")
        for step in steps:
            x = step(x) if rng.random() < 0.6 else x
        if not has_side_exit and rng.random() < 0.15:
            leaves = loop.value("icmp eq i32 %trip, %stop")
            loop.lines += [f"br i1 {leaves}, label %early, label %rest", "rest:"]
            last_block, has_side_exit, early_sum = "rest", True, sums[0]

    def phi(name: str, kind: str, start: str, later: str) -> str:
        return f"{name} = phi {kind} [{start}, %entry], [{later}, %{last_block}]"

    arguments = f"{GLOBAL} %in, {GLOBAL} %out, ptr addrspace(4) %table, ptr %anywhere, {LOCAL} %lds"
    lines = [
        f"define amdgpu_kernel void @kernel{seed}({arguments}, float %scale, i32 %trips, i32 %stop) #0 {{",
        "entry:",
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        f"%mine = getelementptr {WORDS}, {GLOBAL} %in, i32 %lane",
        f"%result = getelementptr {total}, {GLOBAL} %out, i32 %lane",
        "%x0 = uitofp i32 %lane to float",
        *rows,
        *first,
        "br label %loop",
        "loop:",
        phi("%trip", "i32", "0", "%next"),
        phi("%x", "float", "%x0", x),
        *(phi(f"%tile{index}", WORDS, f"%first{index}", tile) for index, tile in enumerate(tiles)),
        *(phi(f"%sum{index}", total, "zeroinitializer", new) for index, new in enumerate(sums)),
        "%base = shl i32 %trip, 14",
        "%at = add i32 %base, %lane",
        "%half = and i32 %trip, 1",
        "%side = add i32 %half, %lane",
        *loop.lines,
        "%next = add i32 %trip, 1",
        "%again = icmp slt i32 %next, %trips",
        "br i1 %again, label %loop, label %end",
        "end:",
        *(f"store volatile {total} {new}, {GLOBAL} %result" for new in sums),
        f"store volatile float {x}, {GLOBAL} %mine",
        "ret void",
        *(["early:", f"store {total} {early_sum}, {GLOBAL} %result", "ret void"] if has_side_exit else []),
        "}",
        f'attributes #0 = {{ "amdgpu-flat-work-group-size"="1,{rng.choice([256, 512])}" }}',
    ]
    return "\n".join(lines)


@dataclass
class Tally:
    """What has been tried, and what went wrong."""

    kernels: int = 0
    improved: int = 0
    proved: int = 0
    deletions: int = 0
    needed: int = 0
    faults: list[str] = field(default_factory=list)


def without_each(assembly: str) -> Iterator[str]:
    """The file without one of its waits or nops."""
    for line in re.finditer(r"^\s*s_(waitcnt|nop) .*\n", assembly, re.M):
        yield assembly[: line.start()] + assembly[line.end() :]


@dataclass
class Trial:
    """Runs tileplan on files in one folder."""

    binary: Path
    folder: Path
    tally: Tally

    def tileplan(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([self.binary, *arguments], cwd=self.folder, capture_output=True, text=True, check=False)

    def schedule(self, name: str, assembly: str) -> str | None:
        """The output, which has passed `check` against its input."""
        (self.folder / "before.s").write_text(assembly)
        limits = ["--threads=1", "--work-limit=100000", "--time-limit=inf"]
        done = self.tileplan("schedule", "before.s", "--output=after.s", "--json", *limits)
        checked = self.tileplan("check", "before.s", "after.s") if done.returncode == 0 else done
        if checked.returncode != 0:
            self.tally.faults.append(f"{name}: {checked.stderr or checked.stdout}")
            return None
        result = json.loads(done.stdout)
        self.tally.kernels += 1
        self.tally.improved += result["objective"] < result["metrics"]["input_cycles"]
        self.tally.proved += result["status"] == "optimal"
        return (self.folder / "after.s").read_text()

    def delete_each(self, name: str, assembly: str, chip: str, has_xnack: bool) -> None:
        damaged = list(without_each(assembly))
        for text, addition in zip(damaged, additions(damaged, chip, has_xnack), strict=True):
            (self.folder / "after.s").write_text(text)
            self.tally.deletions += 1
            self.tally.needed += bool(addition)
            checked = self.tileplan("check", "after.s")
            # LLVM 22 counts `global_load_lds` on `lgkm`, which the hardware does not, and so misses such waits.
            may_be_missed = "global_load_lds" in text and "lgkmcnt" in checked.stdout
            if checked.returncode != bool(addition) and (addition or not may_be_missed):
                self.tally.faults.append(
                    f"{name}: after a deletion LLVM adds {addition or 'nothing'}; {checked.stdout}"
                )

    def judge(self, inputs: dict[str, str], chip: str, has_xnack: bool, damaged: int) -> None:
        """`damaged` is how many of the outputs lose their waits and nops."""
        scheduled = {name: self.schedule(name, text) for name, text in inputs.items()}
        outputs = {name: text for name, text in scheduled.items() if text is not None}
        added = additions(list(outputs.values()), chip, has_xnack) if outputs else []
        self.tally.faults += [f"{name}: LLVM adds {what}" for name, what in zip(outputs, added, strict=True) if what]
        for name in list(outputs)[:damaged]:
            self.delete_each(name, outputs[name], chip, has_xnack)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("files", type=Path, nargs="*", help="kernels to try as well, each named NAME-CHIP.s")
    parser.add_argument("--count", type=int, default=100, help="of seeded kernels")
    parser.add_argument("--damaged", type=int, default=1, help="outputs for each target that lose their waits and nops")
    arguments = parser.parse_args()
    tally = Tally()
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(arguments.binary.resolve(), Path(folder), tally)
        for path in arguments.files:
            trial.judge({path.name: path.read_text()}, path.stem.split("-")[-1], True, arguments.damaged)
        targets = [(chip, has_xnack) for has_xnack in (True, False) for chip in CHIPS]
        for start, (chip, has_xnack) in enumerate(targets):
            llc = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}", *features(has_xnack)]
            inputs = {
                f"seed {seed}": run(llc, kernel(seed, chip)) for seed in range(start, arguments.count, len(targets))
            }
            trial.judge(inputs, chip, has_xnack, arguments.damaged)
    print(json.dumps(vars(tally), indent=1))
    return int(bool(tally.faults))


if __name__ == "__main__":
    sys.exit(main())
