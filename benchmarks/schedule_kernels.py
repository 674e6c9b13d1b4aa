"""Unrolled GEMM-like loops in LLVM IR, compiled by llc to streams of a wanted length."""

import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

HALVES = "<4 x half>"
WORDS = "<4 x float>"
LOCAL = "ptr addrspace(3)"
HEADER = f"""target triple = "amdgcn--amdpal"
declare {WORDS} @llvm.amdgcn.raw.buffer.load.v4f32(<4 x i32>, i32, i32, i32)
declare {HALVES} @llvm.amdgcn.raw.buffer.load.v4f16(<4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.raw.buffer.store.v4f32({WORDS}, <4 x i32>, i32, i32, i32)
declare {WORDS} @llvm.amdgcn.mfma.f32.16x16x16f16({HALVES}, {HALVES}, {WORDS}, i32, i32, i32)
declare <16 x float> @llvm.amdgcn.mfma.f32.32x32x8f16({HALVES}, {HALVES}, <16 x float>, i32, i32, i32)
declare {WORDS} @llvm.fma.v4f32({WORDS}, {WORDS}, {WORDS})
declare {WORDS} @llvm.exp2.v4f32({WORDS})
"""
ARGUMENTS = f"<4 x i32> inreg %buffer, i32 inreg %stride, i32 %lane, {LOCAL} %local, {WORDS} %scale"


class Body:
    """A function's instructions, in the making."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.row = "%lane"

    def value(self, expression: str) -> str:
        self.lines.append(f"%t{len(self.lines)} = {expression}")
        return f"%t{len(self.lines) - 1}"

    def next_row(self) -> str:
        self.row = self.value(f"add i32 {self.row}, %stride")
        return self.row

    def load(self, kind: str) -> str:
        call = "@llvm.amdgcn.raw.buffer.load." + ("v4f16" if kind == HALVES else "v4f32")
        return self.value(f"call {kind} {call}(<4 x i32> %buffer, i32 {self.next_row()}, i32 0, i32 0)")

    def store(self, words: str) -> None:
        target = f"<4 x i32> %buffer, i32 {self.next_row()}, i32 0, i32 0"
        self.lines.append(f"call void @llvm.amdgcn.raw.buffer.store.v4f32({WORDS} {words}, {target})")

    def local(self, line: int) -> str:
        return self.value(f"getelementptr i8, {LOCAL} %local, i32 {line % 200 * 256}")

    def read(self, kind: str, line: int) -> str:
        """Volatile, as another wavefront's data would be, so that no write is forwarded to it."""
        return self.value(f"load volatile {kind}, {LOCAL} {self.local(line)}")

    def write(self, words: str, line: int) -> None:
        self.lines.append(f"store volatile {WORDS} {words}, {LOCAL} {self.local(line)}")

    def multiply(self, size: int, rows: list[str], columns: list[str], sums: list[str]) -> list[str]:
        shape, kind = ("16x16x16", WORDS) if size == 16 else ("32x32x8", "<16 x float>")
        call = f"call {kind} @llvm.amdgcn.mfma.f32.{shape}f16"
        return [
            self.value(f"{call}({HALVES} {a}, {HALVES} {b}, {kind} {c}, i32 0, i32 0, i32 0)")
            for (a, b), c in zip(product(rows, columns), sums, strict=True)
        ]

    def fma(self, a: str, b: str, c: str) -> str:
        return self.value(f"call {WORDS} @llvm.fma.v4f32({WORDS} {a}, {WORDS} {b}, {WORDS} {c})")


def stage(body: Body, steps: int) -> None:
    """Copies tiles from memory to the local data share, two at a time."""
    for step in range(steps):
        for index, words in enumerate([body.load(WORDS), body.load(WORDS)]):
            body.write(words, 2 * step + index)


def mma(body: Body, steps: int) -> None:
    """A 2 x 2 block of 16 x 16 multiplies, fed from the local data share."""
    sums = ["zeroinitializer"] * 4
    for step in range(steps):
        inputs = [body.read(HALVES, 4 * step + index) for index in range(4)]
        sums = body.multiply(16, inputs[:2], inputs[2:], sums)
    for words in sums:
        body.store(words)


def direct(body: Body, steps: int) -> None:
    """A 2 x 2 block of 32 x 32 multiplies, fed from memory."""
    sums = ["zeroinitializer"] * 4
    for _ in range(steps):
        inputs = [body.load(HALVES) for _ in range(4)]
        sums = body.multiply(32, inputs[:2], inputs[2:], sums)
    for block in sums:
        corner = "<4 x i32> <i32 0, i32 1, i32 2, i32 3>"
        body.store(body.value(f"shufflevector <16 x float> {block}, <16 x float> undef, {corner}"))


def fused(body: Body, steps: int) -> None:
    """The whole main loop: fetch the next tiles, multiply the staged ones, stage the next."""
    sums = ["zeroinitializer"] * 4
    for step in range(steps):
        fetched = [body.load(WORDS), body.load(WORDS)]
        inputs = [body.read(HALVES, 4 * step + index) for index in range(4)]
        sums = body.multiply(16, inputs[:2], inputs[2:], sums)
        for index, words in enumerate(fetched):
            body.write(words, 4 * step + 4 + index)
    for words in sums:
        body.store(words)


def scalar(body: Body, steps: int) -> None:
    """A product without matrix instructions, fed from the local data share."""
    sums = ["%scale"] * 2
    for step in range(steps):
        a, *columns = (body.read(WORDS, 3 * step + index) for index in range(3))
        sums = [body.fma(a, b, c) for b, c in zip(columns, sums, strict=True)]
    for words in sums:
        body.store(words)


def epilogue(body: Body, steps: int) -> None:
    """Scales a result, adds the old one and applies an exponential."""
    for step in range(steps):
        words = body.fma(body.read(WORDS, step), "%scale", body.load(WORDS))
        body.store(body.value(f"call afn {WORDS} @llvm.exp2.v4f32({WORDS} {words})"))


LOOPS: dict[str, Callable[[Body, int], None]] = {
    loop.__name__: loop for loop in (stage, mma, direct, fused, scalar, epilogue)
}


@dataclass(frozen=True)
class Compiler:
    """An installed llc."""

    command: str
    version: int

    @staticmethod
    def find() -> "Compiler | None":
        """The one of version 19 if there is one, since the stated figures come from it."""
        command = shutil.which("llc-19") or shutil.which("llc")
        if command is None:
            return None
        banner = subprocess.run([command, "--version"], capture_output=True, text=True, check=True).stdout
        return Compiler(command, int(re.findall(r"version (\d+)", banner)[0]))

    def knows(self, chip: str) -> bool:
        return chip != "gfx942" or self.version >= 17

    def compile(self, loop: str, steps: int, chip: str) -> str:
        body = Body()
        LOOPS[loop](body, steps)
        opening = f'define amdgpu_cs void @{loop}({ARGUMENTS}) "denormal-fp-math-f32"="preserve-sign" {{'
        source = "\n".join([HEADER, opening, *body.lines, "ret void", "}"])
        flags = ["-O2", f"-mcpu={chip}", "-mattr=-xnack", *(["-opaque-pointers"] if self.version < 15 else [])]
        return subprocess.run([self.command, *flags], input=source, capture_output=True, text=True, check=True).stdout


def instruction_count(assembly: str) -> int:
    return len(re.findall(r"^\t(?!s_nop|s_waitcnt|s_endpgm)(?:[sv]|ds|buffer|global)_", assembly, re.MULTILINE))


@cache
def stream(compiler: Compiler, loop: str, chip: str, least_instructions: int) -> str:
    """The loop, unrolled until it has this many instructions."""
    short, long = (instruction_count(compiler.compile(loop, steps, chip)) for steps in (4, 12))
    steps = max(1, 4 + (least_instructions - short) * 8 // (long - short))
    while instruction_count(assembly := compiler.compile(loop, steps, chip)) < least_instructions:
        steps += 1
    return assembly
