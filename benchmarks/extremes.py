"""The smallest and the largest jobs on one machine."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil
from sklearn.ensemble import HistGradientBoostingRegressor

import somlens
from benchmarks.measuring import duration, fastest, watching


def jobs(bench):
    """One row, a million rows, a large file and wide spectra.

    Each fit has a process of its own, and its memory counts the data but not the libraries.
    """
    rows = 10 * bench.sizes.large.rows
    yield from _predictions(bench, rows)
    for method in "tuned", "classic":
        for work, size in (_long_fit, rows), (_wide_fit, bench.sizes.large.samples * 5 // 6):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                yield process.submit(work, bench, size, method).result()
    path = bench.file("plant", int(3.2 * rows))
    ours, theirs = (fastest(read)[0] for read in (lambda: somlens.read_table(path), lambda: _by_pandas(path)))
    yield _row(f"read a CSV of {path.stat().st_size / 1e6:,.0f} MB", ours, f"pandas with pyarrow: {duration(theirs)}")


def _by_pandas(path):
    return pd.read_csv(path, engine="pyarrow")


def _row(job, seconds, beside):
    return {"job": job, "time": duration(seconds), "beside": beside}


def _predictions(bench, rows):
    table = bench.plant(rows).drop(columns="time")
    y, X = table.pop("yield").to_numpy(), np.ascontiguousarray(table)
    kinds = somlens.RegimeRegressor, HistGradientBoostingRegressor
    models = [kind(random_state=0).fit(X[:10_000], y[:10_000]) for kind in kinds]
    for job, given, runs in ("predict one row", X[:1], 200), (f"predict {rows:,} rows", X, 2):
        ours, theirs = (fastest(lambda model=model, given=given: model.predict(given), runs)[0] for model in models)
        yield _row(job, ours, f"HistGradientBoosting: {duration(theirs)}")


def _long_fit(bench, rows, method):
    def table(rows):
        random = np.random.default_rng(bench.seed)
        X = pd.DataFrame(random.standard_normal((61, rows)).T, copy=False).add_prefix("tag ")
        return X, np.where(X["tag 0"] > 0, 2, -2) * X["tag 1"] + X["tag 2"] + random.standard_normal(rows)

    model = somlens.RegimeRegressor(method=method)
    model.fit(*table(200))
    seconds, megabytes = _cost(lambda: model.fit(*table(rows)))
    return _row(f"fit {rows:,} rows of 61 inputs, {method}", seconds, f"{megabytes / (rows * 61 * 8e-6):.1f}x the data")


def _wide_fit(bench, samples, method):
    table = bench.spectra(samples)
    y, axis = table.pop("protein"), np.linspace(0, table.shape[1] - 1, 5000)
    X = np.array([np.interp(axis, np.arange(len(spectrum)), spectrum) for spectrum in table.to_numpy()])
    X += np.random.default_rng(bench.seed).normal(0, 1e-3, X.shape)
    model = somlens.SpectraRegressor(method=method)
    seconds, megabytes = _cost(lambda: model.fit(X.copy(), y))
    return _row(f"fit {samples} spectra of 5,000 channels, {method}", seconds, f"{megabytes:,.0f} MB")


def _cost(work):
    before = psutil.Process().memory_info().rss / 1e6
    with watching(psutil.Process()) as cost:
        work()
    return cost.seconds, cost.megabytes - before
