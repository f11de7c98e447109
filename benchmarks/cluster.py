"""Fit a simulated plant that is far larger than two workers' memory, and report the time and the peaks."""

import argparse
import os
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil

from somlens import RegimeClassifier, RegimeRegressor
from somlens.cluster.connection import local_cluster

FILE_ROWS = 125_000
N_REGIMES, NOISE = 8, 0.5
FEED = [f"feed_{number}" for number in range(15)]
PROCESS = [f"process_{number}" for number in range(46)]


def write_file(path, n_rows, seed):
    """The feed sets the regime, and four process inputs drive the target in each."""
    plant, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres = 1.5 * plant.normal(size=(N_REGIMES, len(FEED)))
    slopes = np.zeros((N_REGIMES, len(PROCESS)))
    for row in slopes:
        row[plant.choice(10, 4, replace=False)] = plant.choice([-2, -1, 1, 2], 4)
    regime = random.integers(N_REGIMES, size=n_rows)
    feed = centres[regime] + 0.5 * random.normal(size=(n_rows, len(FEED)))
    process = random.normal(size=(n_rows, len(PROCESS)))
    target = np.einsum("ij,ij->i", process, slopes[regime]) + NOISE * random.normal(size=n_rows)
    table = pd.DataFrame(np.hstack([feed, process]), columns=FEED + PROCESS).assign(target=target)
    table.to_parquet(path, index=False, use_dictionary=False, compression=None)


def watch(process_ids, peaks):
    processes = list(map(psutil.Process, process_ids))
    while all(process.is_running() for process in processes):
        for process in processes:
            try:
                peaks[process.pid] = max(peaks[process.pid], process.memory_info().rss)
            except psutil.NoSuchProcess:
                return
        time.sleep(0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--method", choices=["tuned", "classic"], default="tuned")
    parser.add_argument("--classes", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, local_cluster(workers=2, memory="2GB") as client:
        sizes = [min(FILE_ROWS, given.rows - start) for start in range(0, given.rows, FILE_ROWS)]
        paths = [Path(folder, f"{number:05d}.parquet") for number in range(len(sizes))]
        client.gather(client.map(write_file, paths, sizes, range(len(sizes))))

        workers, peaks = set(client.run(os.getpid).values()), defaultdict(int)
        threading.Thread(target=watch, args=([os.getpid(), *workers], peaks), daemon=True).start()
        frame, kind = dd.read_parquet(folder), RegimeClassifier if given.classes else RegimeRegressor
        target = frame["target"] > 0 if given.classes else frame["target"]
        started = time.perf_counter()
        model = kind(map_features=FEED, method=given.method).fit(frame[FEED + PROCESS], target)
        seconds = time.perf_counter() - started
        survived = workers == set(client.run(os.getpid).values())

    rows = int(model.regimes()["rows"].sum())
    print(f"{rows:,} rows of 61 inputs in {seconds:.0f} s: {len(model.coef_)} regimes (the plant has {N_REGIMES})")
    print(
        f"error on unseen rows: {model.validation_error_:.4f}" + ("" if given.classes else f" (the noise is {NOISE})")
    )
    print(
        f"peak memory: client {peaks[os.getpid()] / 1e9:.2f} GB, workers",
        *(f"{peaks[pid] / 1e9:.2f} GB" for pid in workers),
    )
    raise SystemExit(0 if survived else "A worker ran out of memory.")


if __name__ == "__main__":
    main()
