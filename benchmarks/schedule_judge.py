"""LLVM 22 as an outside judge of AMDGPU assembly: what would its wait and hazard passes add?

llvm-mc gives each instruction's opcode and operands. Those become machine IR, on which llc runs the two passes.
Nothing here uses tileplan's decoder.
"""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

ENCODING = re.compile(r"_(vi|gfx9|gfx90a|gfx940|gfx950)(_[av]cd)?$")
# Vector instructions whose name in machine IR has no `_e64`, although they have one encoding only.
BARE = re.compile(r"V_(PK_|DOT|FMA_MIX|READLANE|WRITELANE|READFIRSTLANE|SWAP_|(FMA|MAD)[AM]K|ACCVGPR_MOV)")
RENAMED = [
    (r"V_(ADDC|SUBB|SUBBREV)_CO_U32", r"V_\1_U32"),
    (r"^(DS_(?!B?PERMUTE|SWIZZLE|NOP|APPEND|CONSUME|\w+_ADDTID|\w+_TR_)\w+)", r"\1_gfx9"),
    (r"^V_(FMA|DIV_FIXUP|MAD)_([FIU]16)(_gfx9)?_e64", r"V_\1_\2_gfx9_e64"),
    (r"^(BUFFER_\w+)_LDS_(OFF\w+|IDXEN|BOTHEN)", r"\1_LDS_\2"),
]
NO_RESULT = re.compile(
    r"S_(CMP|BITCMP|C?BRANCH|WAITCNT|NOP|BARRIER|ENDPGM|SET|SLEEP|SENDMSG|STORE|DCACHE|ICACHE)|V_CMPX?_\w+_e32|V_NOP"
    r"|\w+_STORE_|\w+_LDS_|BUFFER_(INV|WB)|(?!\w+_RTN)(\w+_ATOMIC_|DS_(?!READ|B?PERMUTE|SWIZZLE|APPEND|CONSUME))"
)
TWO_RESULTS = re.compile(
    r"V_((ADD|SUB|SUBREV)_CO_U32_e64|(ADDC|SUBB|SUBBREV)_U32_e64|MAD_[IU]64|DIV_SCALE|SWAP|PERMLANE)"
)
# The registers that an instruction may read or write without naming them, by a pattern of its name.
IMPLICIT = [
    (r"V_|DS_|T?BUFFER_|GLOBAL_|FLAT_|SCRATCH_|S_CBRANCH_EXEC|S_\w+(SAVE|WR)EXEC", "implicit $exec"),
    (r"V_|S_[GS]ETREG", "implicit $mode"),
    (r"S_SETREG", "implicit-def $mode"),
    (r"FLAT_|SCRATCH_", "implicit $flat_scr"),
    (r"V_CMPX|S_\w+(SAVE|WR)EXEC", "implicit-def $exec"),
    (r"V_(CMPX?_\w+|(ADD|SUB|SUBREV)_CO_U32|(ADDC|SUBB|SUBBREV)_U32)_(e32|dpp|sdwa)", "implicit-def $vcc"),
    (r"V_(CNDMASK_B32|(ADDC|SUBB|SUBBREV)_U32)_(e32|dpp|sdwa)|V_DIV_FMAS|S_CBRANCH_VCC", "implicit $vcc"),
    (r"\w+_LDS_|DS_(\w+_ADDTID|APPEND|CONSUME)|S_SENDMSG", "implicit $m0"),
    (r"S_SENDMSG", "implicit $exec"),
    (r"S_(?!C?BRANCH|WAITCNT|NOP|BARRIER|ENDPGM|LOAD|BUFFER)", "implicit-def $scc"),
    (r"S_(ADDC|SUBB|CSELECT|CMOV|CBRANCH_SCC)", "implicit $scc"),
]


@dataclass(frozen=True)
class Instruction:
    """One that llvm-mc has read."""

    opcode: str
    operands: tuple[tuple[str, str], ...]


def run(command: Sequence[str], text: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]}: {done.stderr[max(done.stderr.find('*** Bad'), 0) :][:2000]}")
    return done.stdout


def features(has_xnack: bool) -> list[str]:
    return [] if has_xnack else ["-mattr=-xnack"]


def assemble(assembly: str, chip: str, has_xnack: bool = True) -> list[Instruction | str]:
    """The labels and instructions of a file. It is an error if it does not assemble."""
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={chip}", *features(has_xnack), "-show-inst"]
    parts = re.finditer(r"^([\w.$]+):|<MCInst #\d+ (\w+)((?:\s*; +<MCOperand [^>]*>)*)", run(command, assembly), re.M)
    return [
        part[1] or Instruction(part[2], tuple(re.findall(r"<MCOperand (\w+):([^>]*)>", part[3] or "")))
        for part in parts
    ]


def machine_name(instruction: Instruction) -> str:
    """The name in machine IR of an encoded instruction."""
    name = ENCODING.sub("", instruction.opcode)
    if name.startswith("V_MFMA") and instruction.operands[0][1].startswith("VGPR"):
        name += "_vgprcd"
    if name.startswith("V_") and not re.search(r"_(e32|e64|dpp|sdwa)$", name) and not BARE.match(name):
        name += "_e64"
    for pattern, replacement in RENAMED:
        name = re.sub(pattern, replacement, name)
    return name


def machine_line(instruction: Instruction, blocks: dict[str, int]) -> str:
    name = machine_name(instruction)
    results = 0 if NO_RESULT.match(name) else 2 if TWO_RESULTS.match(name) else 1

    def operand(kind: str, value: str) -> str:
        if kind == "Reg":
            return "$" + re.sub(r"_(vi|gfx9plus|ci|gfxpre11)$", "", value.lower())
        return f"%bb.{blocks[value]}" if value in blocks else value if kind == "Imm" else "0"

    operands = [operand(*one) for one in instruction.operands]
    if re.match(r"S_(MOVK|CMOVK|ADDK|MULK|CMPK_\w+)_I32", name):
        operands[-1] = str((int(operands[-1]) + 0x8000) % 0x10000 - 0x8000)
    operands += [implicit for pattern, implicit in IMPLICIT if re.match(pattern, name)]
    written = ", ".join(operands[:results]) + " = " if results else ""
    return f"{written}{name} {', '.join(operands[results:])}"


def machine_function(name: str, code: Sequence[Instruction | str]) -> str:
    """A function of machine IR. A block ends at each label and after each branch."""
    blocks: list[list[Instruction]] = [[]]
    numbers: dict[str, int] = {}
    for item in code:
        if isinstance(item, str) or (blocks[-1] and re.match("S_(C?BRANCH|ENDPGM)", blocks[-1][-1].opcode)):
            blocks += [[]] if blocks[-1] or len(blocks) == 1 else []
        if isinstance(item, str):
            numbers[item] = len(blocks) - 1
        else:
            blocks[-1].append(item)
    lines = [f"---\nname: {name}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |"]
    for number, block in enumerate(blocks):
        lines += [f"  bb.{number}:", *(f"    {machine_line(one, numbers)}" for one in block)]
    return "\n".join([*lines, "...\n"])


def through_passes(functions: Sequence[str], chip: str, passes: str, has_xnack: bool = True) -> list[list[str]]:
    """The instructions of each function after those passes."""
    command = ["llc-22", "-x=mir", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}", *features(has_xnack), "-simplify-mir"]
    output = run([*command, f"-run-pass={passes}", "-o", "-"], "".join(functions))
    return [instruction_lines(body.partition("\n...")[0]) for body in output.split("\nbody:")[1:]]


def instruction_lines(function: str) -> list[str]:
    """Waits and nops in full, and the name of any other instruction."""
    found = re.findall(r"^ +(?:[^\n=]*= )?((?:S_NOP|S_WAITCNT) \d+|[A-Z]\w+)", function, re.M)
    return [str(line) for line in found]


def additions(files: Sequence[str], chip: str, has_xnack: bool = True) -> list[str]:
    """For each file, the first wait or nop that LLVM adds or tightens; empty if there is none."""
    functions = [machine_function(f"f{index}", assemble(text, chip, has_xnack)) for index, text in enumerate(files)]
    results = through_passes(functions, chip, "si-insert-waitcnts,post-RA-hazard-rec", has_xnack)
    return [first_addition(instruction_lines(given), found) for given, found in zip(functions, results, strict=True)]


def gaps(lines: Sequence[str]) -> list[tuple[str, int, tuple[int, int]]]:
    """Each instruction, with the slots of nops and the counts of `vm` and `lgkm` before it."""
    found, slots, counts = [], 0, (63, 15)
    for line in [*lines, "the end"]:
        name, _, value = line.partition(" ")
        if name == "S_NOP":
            slots += int(value) + 1
        elif name == "S_WAITCNT":
            bits = int(value)
            counts = (min(counts[0], bits & 15 | bits >> 10 & 48), min(counts[1], bits >> 8 & 15))
        else:
            found.append((line, slots, counts))
            slots, counts = 0, (63, 15)
    return found


def first_addition(given: Sequence[str], found: Sequence[str]) -> str:
    for index, (old, new) in enumerate(zip(gaps(given), gaps(found), strict=False)):
        if new[0] != old[0] or new[1] > old[1] or any(a < b for a, b in zip(new[2], old[2], strict=True)):
            return f"before instruction {index + 1}: the slots and counts of {new}, for those of {old}"
    return ""
