"""Small tables with everything wrong at once, drawn by Hypothesis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from hypothesis import strategies as st

COLUMNS = {
    "plain": lambda random, base: base,
    "gappy": lambda random, base: np.where(random.random(len(base)) < 0.4, np.nan, base),
    "one value": lambda random, base: np.where(np.arange(len(base)) == random.integers(len(base)), 3.0, np.nan),
    "empty": lambda random, base: base * np.nan,
    "infinite": lambda random, base: np.where(base > 1, np.inf, base),
    "constant": lambda random, base: 0 * base + 0.1,
    "copy": lambda random, base: np.random.default_rng(0).normal(size=len(base)),
    "huge": lambda random, base: 1e30 * base,
    "tiny": lambda random, base: 1e-30 * base,
    "offset": lambda random, base: 1e9 + base,
    "spike": lambda random, base: np.where(base == base.max(), 1e15, base),
    "mostly zero": lambda random, base: np.where(base > 1.5, base, 0),
    "drifting": lambda random, base: base.cumsum(),
    "switch": lambda random, base: base > 0,
    "count": lambda random, base: pd.array(np.where(base > 1.5, None, (3 * base).astype(int)), dtype="Int64"),
    "text": lambda random, base: np.where(base > 0, "wet", "dry"),
    "rare text": lambda random, base: np.array(["a", "b", "b", "b", None, "c", "d"])[abs(2 * base).astype(int) % 7],
}
NUMBERS = ("plain", "gappy", "constant", "huge", "tiny", "offset", "spike", "mostly zero", "drifting", "switch")
CLASSES = {
    "two": lambda random, signal: signal > np.median(signal),
    "rare": lambda random, signal: np.where(signal.argsort().argsort() < 2, "trip", "run"),
    "lone": lambda random, signal: np.where(signal == signal.max(), 7, signal > np.median(signal)),
    "many": lambda random, signal: signal.argsort().argsort() * 6 // len(signal),
    "gappy": lambda random, signal: np.where(random.random(len(signal)) < 0.3, None, np.where(signal > 0, "up", "no")),
}
WEIGHTS = {
    "none": lambda random, rows: None,
    "some zero": lambda random, rows: random.integers(0, 4, rows),
    "uneven": lambda random, rows: np.exp(6 * random.normal(size=rows)),
    "tiny": lambda random, rows: 1e-30 * random.uniform(1, 2, rows),
}


@dataclass(frozen=True)
class Recipe:
    rows: int
    columns: list[str]
    target: str
    weights: str
    twice: bool  # every row is there twice
    seed: int

    def table(self, kinds):
        """X, y and the weights. The target follows the first column, one way or the other by the last."""
        random = np.random.default_rng(self.seed)
        bases = random.normal(size=(len(self.columns), self.rows))
        X = pd.DataFrame({f"{kind} {at}": COLUMNS[kind](random, bases[at]) for at, kind in enumerate(self.columns)})
        signal = bases[0] * np.where(bases[-1] > 0, 2, -1) + 0.1 * random.normal(size=self.rows)
        y = pd.Series(kinds[self.target](random, signal), name="y")
        if self.twice:
            X, y = (pd.concat([part, part], ignore_index=True) for part in (X, y))
        return X, y, WEIGHTS[self.weights](random, len(X))


def recipes(targets):
    return st.builds(
        Recipe,
        rows=st.sampled_from([150, 60, 25, 12, 7, 5]),
        columns=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6),
        target=st.sampled_from(list(targets)),
        weights=st.sampled_from(list(WEIGHTS)),
        twice=st.booleans(),
        seed=st.integers(0, 99),
    )
