"""Placement problems that are hard for greedy rules and whose optimum is known by construction.

A rectangle of time by memory is cut into buffers, so its height is both the max load and a peak.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

# Lifetimes and sizes of eight buffers whose max load is 5 and whose least peak is 6.
CORE = [(0, 1, 2), (0, 2, 3), (1, 3, 1), (1, 4, 1), (2, 4, 2), (2, 3, 1), (3, 5, 2), (4, 5, 3)]
SIZES = [20, 50, 150, 400, 1000, 3000, 10000]


@dataclass(frozen=True)
class Box:
    """A buffer at its offset in the known best plan."""

    lower: int
    upper: int
    offset: int
    size: int
    alignment: int = 1


@dataclass(frozen=True)
class Case:
    """A problem and its least peak."""

    boxes: list[Box]
    optimum: int

    def write(self, path: Path) -> None:
        rows = (f"{i},{b.lower},{b.upper},{b.size},{b.alignment}\n" for i, b in enumerate(self.boxes))
        path.write_text("id,lower,upper,size,alignment\n" + "".join(rows))


def frame(count: int) -> Box:
    """Room for this many buffers, on a grid coarse enough that many times and sizes coincide."""
    side = max(1024, count)
    return Box(0, side, 0, side)


def halves(box: Box, rng: random.Random) -> list[Box]:
    if box.upper - box.lower > 1 and (box.size == 1 or rng.random() < 0.5):
        time = rng.randrange(box.lower + 1, box.upper)
        return [replace(box, upper=time), replace(box, lower=time)]
    if box.size == 1:
        return [box]
    size = rng.randrange(1, box.size)
    return [replace(box, size=size), replace(box, offset=box.offset + size, size=box.size - size)]


def wheel(box: Box, rng: random.Random) -> list[Box]:
    """Four boxes around a fifth, which no straight cut separates."""
    if box.upper - box.lower < 3 or box.size < 3:
        return halves(box, rng)
    early, late = sorted(rng.sample(range(box.lower + 1, box.upper), 2))
    low, high = sorted(rng.sample(range(1, box.size), 2))
    return [
        Box(box.lower, late, box.offset, low),
        Box(late, box.upper, box.offset, high),
        Box(early, box.upper, box.offset + high, box.size - high),
        Box(box.lower, early, box.offset + low, box.size - low),
        Box(early, late, box.offset + low, high - low),
    ]


def cut(count: int, rng: random.Random, split: Callable[[Box, random.Random], list[Box]]) -> list[Box]:
    """Splits the larger of two random boxes until there are enough. The first cut is a pinwheel,
    so that the problem does not fall apart in time."""
    boxes = wheel(frame(count), rng)
    while len(boxes) < count:
        pair = rng.choices(range(len(boxes)), k=2)
        index = max(pair, key=lambda i: boxes[i].size * (boxes[i].upper - boxes[i].lower))
        boxes[index], *others = split(boxes[index], rng)
        boxes += others
    return boxes


def guillotine(count: int, rng: random.Random) -> list[Box]:
    return cut(count, rng, halves)


def pinwheel(count: int, rng: random.Random) -> list[Box]:
    return cut(count, rng, wheel)


def mosaic(count: int, rng: random.Random, live: int | None = None) -> list[Box]:
    """Walks through time, and again and again cuts the bytes of a few adjacent buffers anew."""
    live = live or max(4, round(count**0.5))
    height, time, done = frame(count).size, 0, list[Box]()

    def column(offset: int, size: int, parts: int) -> list[Box]:
        edges = [0, *sorted(rng.sample(range(1, size), min(parts, size) - 1)), size]
        return [Box(time, time, offset + low, high - low) for low, high in zip(edges, edges[1:], strict=False)]

    stack = column(0, height, live)
    while len(done) + len(stack) < count:
        time += 1
        ended = rng.randint(1, min(3, len(stack)))
        first = rng.randrange(len(stack) - ended + 1)
        old = stack[first : first + ended]
        done += [replace(box, upper=time) for box in old]
        parts = rng.randint(1, 2) if len(stack) > live else rng.randint(2, 3)
        stack[first : first + ended] = column(old[0].offset, sum(box.size for box in old), parts)
    return done + [replace(box, upper=time + 1) for box in stack]


def thinned(count: int, rng: random.Random) -> list[Box]:
    """Drops a tenth of a guillotine or mosaic, but nothing that is live at one chosen time."""
    boxes = rng.choice([guillotine, mosaic])(count * 10 // 9, rng)
    time = rng.choice(boxes).lower
    return [box for box in boxes if box.lower <= time < box.upper or rng.random() >= 0.1]


def aligned(count: int, rng: random.Random) -> list[Box]:
    """Gives each buffer of a guillotine or pinwheel an alignment that its offset happens to have."""
    boxes = rng.choice([guillotine, pinwheel])(count, rng)
    return [replace(box, alignment=rng.choice([a for a in (1, 2, 4, 8, 16) if box.offset % a == 0])) for box in boxes]


def cored(count: int, rng: random.Random) -> Case:
    """The core, which needs a fifth more than its load, under one long buffer and among light ones."""
    scale, roof = rng.randint(100, 200), rng.randint(1, 50)
    light = [box for box in mosaic(count * 3 // 2, rng, live=8) if rng.random() < 0.66]
    height, end = frame(count * 3 // 2).size, max(box.upper for box in light)
    middle = end // 2
    boxes = [Box(middle + lower, middle + upper, 0, size * scale * height) for lower, upper, size in CORE]
    for box in light:
        shift = 5 if box.lower >= middle else 0
        upper = box.upper + shift if shift else min(box.upper, middle)
        boxes.append(Box(box.lower + shift, upper, 0, box.size * scale * 5))
    boxes.append(Box(0, end + 5, 0, roof * height))
    return Case(boxes, (6 * scale + roof) * height)


def cases(seed: int) -> Iterator[tuple[str, int, Case]]:
    """One case of each family at each size, with its rows in random order."""
    for family in (guillotine, pinwheel, mosaic, thinned, aligned, cored):
        for count in SIZES:
            rng = random.Random(f"{family.__name__} {count} {seed}")
            made = family(count, rng)
            case = made if isinstance(made, Case) else Case(made, max(box.offset + box.size for box in made))
            rng.shuffle(case.boxes)
            yield family.__name__, count, case
