"""Clocks, and a watch on memory."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from shutil import which

import psutil

from somlens.cli.monitor import NEEDS_ATTENTION

POLL_SECONDS = 0.01


@dataclass
class Cost:
    seconds: float = 0.0
    megabytes: float = 0.0

    def cells(self, label):
        return {f"{label}: time": duration(self.seconds), f"{label}: memory": f"{self.megabytes:,.0f} MB"}


def side_by_side(title, costs_by_size):
    """A row for each thing measured, with its cost at every size."""
    rows = {}
    for size, costs in costs_by_size.items():
        for name, cost in costs.items():
            rows.setdefault(name, {title: name}).update(cost.cells(size))
    return rows.values()


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def fastest(work, runs=3):
    """The least time of several runs, so that compiling and other programs do not count; and the result."""
    seconds = []
    for _ in range(runs):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


@contextmanager
def watching(process):
    """The time that passes inside, and the most memory that `process` holds meanwhile."""
    cost, finished = Cost(), threading.Event()

    def watch():
        with suppress(psutil.NoSuchProcess):
            while True:
                cost.megabytes = max(cost.megabytes, process.memory_info().rss / 1e6)
                if finished.wait(POLL_SECONDS):
                    return

    watcher = threading.Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - started
        finished.set()
        watcher.join()


def start_command(words, folder, **options):
    """Start the `somlens` that is installed beside this Python."""
    program = which("somlens", path=Path(sys.executable).parent) or "somlens"
    return psutil.Popen([program, *map(str, words)], cwd=folder, stdin=subprocess.DEVNULL, **options)


def run_command(words, folder, env=None):
    process = start_command(words, folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with watching(process) as cost:
        output, _ = process.communicate()
    if process.returncode not in (0, NEEDS_ATTENTION):
        raise SystemExit(f"somlens {' '.join(map(str, words))} failed:\n{output.decode(errors='replace')}")
    return cost
