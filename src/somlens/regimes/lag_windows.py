"""Every window on an input's past at once, as differences between its running totals."""

from dataclasses import dataclass

import numpy as np

from somlens.arrays import Indices, Matrix, Vector

WIDTHS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 120, 180, 240)  # counted in edges
JUDGED_ROWS = 20_000


@dataclass(frozen=True, order=True)
class Window:
    """An input's values from `near` steps before a row back to, but without, `far` steps before it."""

    column: int
    near: int
    far: int

    def covers(self, other: "Window") -> bool:
        return self.column == other.column and self.near <= other.near and other.far <= self.far


@dataclass(frozen=True)
class History:
    inputs: Matrix  # all rows, in time order
    times: Vector  # in steps
    samples: Indices  # the rows that have a target to learn from
    contrast: Vector | None = None  # per sample: the columns past the last input are the inputs again, times this

    def bounds(self, edges: Indices) -> Indices:
        """Samples by edges: how many rows lie at least that far back. Half a step of slack absorbs jitter."""
        return np.searchsorted(self.times, self.times[self.samples, None] - np.maximum(edges - 0.5, 0), "right")

    def values(self, window: Window) -> Vector:
        edges = np.array([window.near, window.far])
        return self.totals(window.column, edges, self.bounds(edges))[:, 1]

    def totals(self, column: int, edges: Indices, bounds: Indices) -> Matrix:
        """Samples by edges: an input summed from the first edge back to each. A gap counts as the input's mean."""
        values = self.inputs[:, column % self.inputs.shape[1]]
        known = ~np.isnan(values)
        sums = np.concatenate([[0], np.cumsum(np.where(known, tamed(values), 0))])[bounds]
        counts = np.concatenate([[0], np.cumsum(known)])[bounds]
        means = np.diff(sums) / np.minimum(np.diff(counts), -1)
        if self.contrast is not None and column >= self.inputs.shape[1]:
            means *= self.contrast[:, None]
        return np.column_stack([np.zeros(len(means)), np.cumsum(means * np.diff(edges), axis=1)])


def tamed(values: Vector) -> Vector:
    """Centred, and with spikes cut off, so that no delay is chosen for lining up two of them."""
    known = values[~np.isnan(values)]
    if not len(known):
        return values
    known = known[:: 1 + len(known) // JUDGED_ROWS]
    low, high = np.quantile(known, [0.02, 0.98])
    margin = (high - low) or np.inf
    return np.asarray(np.clip(values, low - margin, high + margin) - np.clip(known, low - margin, high + margin).mean())


def spread_edges(horizon: int, most: int) -> Indices:
    """About `most` distances back in time: every step at first, then ever wider apart."""
    single = next((n for n in range(min(horizon, most), 1, -1) if n * (1 + np.log(horizon / n)) <= most), 1)
    wider = np.geomspace(single, horizon, 2 + int(single * np.log(horizon / single))).round().astype(np.int64)
    return np.unique(np.concatenate([np.arange(single), wider]))


class Candidates:
    """The windows of one input that run from one edge to another."""

    def __init__(self, column: int, edges: Indices, totals: Matrix) -> None:
        self.column, self.edges, self.totals = column, edges, totals
        widths = [width for width in WIDTHS if width < len(edges)]
        self.first = np.concatenate([np.arange(len(edges) - width) for width in widths])
        self.last = np.concatenate([np.arange(width, len(edges)) for width in widths])
        self.near, self.far = edges[self.first], edges[self.last]
        self.norms = self._norms(totals)
        self.rounding = 1e-10 * np.square(totals).sum(axis=0)[self.last]

    def _norms(self, totals: Matrix) -> Vector:
        products = totals.T @ totals
        squares = np.diag(products)
        return np.asarray(squares[self.first] + squares[self.last] - 2 * products[self.first, self.last])

    def gains(self, basis: Matrix, errors: Matrix) -> Vector:
        """The squared error that each window would remove, beside the orthonormal columns of `basis`."""
        free = self.norms - self._norms(basis.T @ self.totals)
        gains = self._norms(errors.T @ self.totals)
        return np.divide(gains, free, out=np.zeros(len(free)), where=free > self.rounding)

    def window(self, at: int) -> tuple[Window, Vector]:
        values = self.totals[:, self.last[at]] - self.totals[:, self.first[at]]
        return Window(self.column, int(self.near[at]), int(self.far[at])), values
