"""Threads, signals, forks and the command."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from support import BUFFERS, ROOT, command, python

import tileplan as tp

#: A search that does not end by itself.
ENDLESS: dict[str, Any] = {"hardware": "systolic", "layer": "conv1", "engine": "exhaustive", "time_limit": 600}
posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and fork")


class Enough(Exception):
    result: tp.Result


@posix
def test_ctrl_c_raises_with_the_best_plan() -> None:
    def press_ctrl_c(_: dict[str, Any]) -> None:
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt) as raised:
        tp.map("resnet18", progress=press_ctrl_c, **ENDLESS)
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    best = raised.value.result  # type: ignore[attr-defined]
    assert (best.status, best.stopped_by) == ("feasible", "interrupt") and best.check()


def test_other_threads_run_and_solve_during_a_solve() -> None:
    started, solved = threading.Event(), threading.Event()

    def until_solved(_: dict[str, Any]) -> None:
        started.set()
        assert solved.wait(600)
        raise Enough

    with ThreadPoolExecutor() as pool:
        endless = pool.submit(tp.map, "resnet18", progress=until_solved, **ENDLESS)
        assert started.wait(600)
        assert list(pool.map(solve_by_highs, range(4))) == [88] * 4
        solved.set()
        assert isinstance(endless.exception(), Enough)


def test_the_interpreter_is_free_while_a_call_waits() -> None:
    ticks, done = [0], threading.Event()

    def count() -> None:
        while not done.wait(0.001):
            ticks[0] += 1

    threading.Thread(target=count).start()
    before = ticks[0]
    tp.map("resnet18", **ENDLESS | {"time_limit": 1})
    done.set()
    assert ticks[0] - before > 10


def solve_by_highs(_: int) -> int:
    return int(tp.place(BUFFERS, engine="milp", threads=2, time_limit=600).objective)


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_solves_after_its_parent(method: str) -> None:
    assert solve_by_highs(0) == 88
    assert tp.plan("transformer-block", mapping="systolic", threads=2).objective > 0
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(solve_by_highs, range(2)).get(600) == [88, 88]


def test_importing_needs_no_other_package() -> None:
    script = "import sys; before = set(sys.modules); import tileplan.zigzag.api, tileplan.executorch; "
    script += "print({name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    assert python("-c", script).stdout == "{'tileplan'}\n"


def test_the_command_has_its_exit_codes() -> None:
    buffers = ROOT / "benchmarks/inputs/buffers.csv"
    arguments = [[buffers], [buffers, "--capacity", 1], ["absent.csv"], ["--no-such-flag"]]
    assert [command("place", *each).returncode for each in arguments] == [0, 1, 2, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_command_keeps_its_best_plan_on_ctrl_c() -> None:
    flags = ["--hardware=systolic", "--engine=exhaustive", "--time-limit=600", "--threads=2", "--json"]
    arguments = [sys.executable, "-m", "tileplan", "map", "resnet18", *flags]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        while len(list(Path(f"/proc/{child.pid}/task").iterdir())) < 2 and child.poll() is None:
            threading.Event().wait(0.01)
        child.send_signal(signal.SIGINT)
        printed, complaints = child.communicate()
    assert (child.returncode, json.loads(printed)["stopped_by"], complaints) == (130, "interrupt", b"")
