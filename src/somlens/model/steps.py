"""The plain steps that turn a table's inputs into an equation's terms."""

from dataclasses import dataclass

import numpy as np

from somlens.arrays import Matrix, Vector
from somlens.model.expression import Expression

FLAT = 1e-12  # a spread below this share of the level is rounding


@dataclass(frozen=True)
class Scatter:
    """Corrects each spectrum in place: (spectrum - offset) / gain, both found on the channels present.

    Without a reference this is SNV (mean and sample standard deviation); with one it is MSC (the spectrum's
    least-squares line on the reference). A flat spectrum has gain 1.
    """

    reference: Vector | None = None

    def correct(self, spectra: Matrix) -> Matrix:
        present = ~np.isnan(spectra)
        count = np.maximum(present.sum(axis=1, keepdims=True), 1)

        def mean(values: Matrix) -> Matrix:
            return np.asarray(np.sum(values, axis=1, keepdims=True, where=present) / count)

        level = mean(spectra)
        centred = spectra - level
        spread = np.sqrt(mean(centred**2) * count / np.maximum(count - 1, 1))
        flat = spread <= FLAT * np.abs(level)
        if self.reference is None:
            return np.asarray(centred / np.where(flat, 1, spread))
        reference_level = mean(np.broadcast_to(self.reference, spectra.shape))
        reference = self.reference - reference_level
        gain = mean(centred * reference) / np.maximum(mean(reference**2), np.finfo(float).tiny)
        return np.asarray(centred / np.where(flat | (gain == 0), 1, gain) + reference_level)


@dataclass(frozen=True)
class Lag:
    """The mean of `source` over the times in (t - delay - window, t - delay].

    With no value there, as in a table's first rows, it is the mean over (t - delay - window, t], or else a gap.
    Times are seconds if the encoder has a time column, and row numbers if not.
    """

    name: str
    source: str
    delay: float
    window: float

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,)

    def average(self, values: Vector, times: Vector) -> Vector:
        known = np.flatnonzero(~np.isnan(values) & ~np.isnan(times))
        if not len(known):
            return np.full(len(values), np.nan)
        known = known[np.argsort(times[known], kind="stable")]
        origin = values[known[0]]  # keeps the running total small
        totals = np.concatenate([[0], np.cumsum(values[known] - origin)])
        ticks = np.round(times * 1e6)  # whole microseconds, since in floats 0.3 - 0.1 is less than 0.2
        reaches = self.delay + self.window, self.delay, 0
        first, last, now = (np.searchsorted(ticks[known], ticks - round(back * 1e6), "right") for back in reaches)
        last = np.where(last > first, last, now)
        with np.errstate(invalid="ignore"):
            means = origin + (totals[last] - totals[first]) / (last - first)
        return np.where(last - first == 1, values[known][last - 1], means)


@dataclass(frozen=True)
class Derived:
    """An arithmetic formula over earlier terms."""

    name: str
    expression: Expression

    @property
    def sources(self) -> tuple[str, ...]:
        return self.expression.columns


@dataclass(frozen=True)
class Combination:
    """offset + the weighted sum of the leading terms, a gap counting as its `fill`: a latent component."""

    name: str
    weights: Vector
    offset: float
    fill: Vector

    def combine(self, matrix: Matrix) -> Vector:
        leading = matrix[:, : len(self.weights)]
        return np.asarray(self.offset + (np.where(np.isnan(leading), self.fill, leading) * self.weights).sum(axis=1))


AddedTerm = Lag | Derived | Combination
Step = Scatter | AddedTerm
