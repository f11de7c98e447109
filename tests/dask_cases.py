"""A plant with three known regimes, for the tests on Dask."""

import numpy as np
import pandas as pd

SLOPES = np.array([2.0, -2.0, 1.0])
INPUTS = ["load", "heat", "flow", "grade"]


def plant(n_rows=8000, seed=0):
    """The load tells the regimes apart, and heat acts differently in each."""
    random = np.random.default_rng(seed)
    regime, (load, heat, flow, noise) = random.integers(3, size=n_rows), random.normal(size=(4, n_rows))
    grade = random.choice(["A", "B"], n_rows)
    quality = SLOPES[regime] * heat + (grade == "B") + 0.3 * noise
    table = pd.DataFrame({"load": load + 10 * regime, "heat": heat, "flow": flow, "grade": grade, "quality": quality})
    table.loc[::17, "flow"] = np.nan
    table["verdict"] = np.where(quality + noise[::-1] > 1, "bad", "good")
    table["level"] = np.digitize(quality + noise[::-1], [-1, 1])
    return table
