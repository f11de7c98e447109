"""A map with dense equations, in a sheet's units: what is tuned, split and thinned."""

from dataclasses import dataclass, replace

import numpy as np

from somlens.arrays import Array, Indices, Matrix, Vector
from somlens.kernels.tuning import descend
from somlens.model.equations import softmax
from somlens.regimes.tuned.sheet import Sheet
from somlens.regimes.tuned.spikes import trust

BATCH = 128
DEPARTURE = 1.0  # how far a regime's slope is expected to lie from the common one, in standard deviations
LOG_ODDS = 5.0  # how much larger slopes are for classes
SPARSITY = 1.0  # the penalty on the map's weights, in log likelihood
NOISE_FALL = 0.3  # the least share of the noise's variance that one tuning may leave
FAINT = 0.03  # a map input that sways the gate's logits by less is left off
WAKING_WEIGHT = 0.1  # an input that was left off gets another chance at each growth
FEWEST_ROWS = 3
SPLIT_ROWS = 3000
SPLIT_GAP = 0.25  # the two new units start this share of the way to their halves' means
SPLIT_WEIGHT = 0.5
STEPS, MOST_STEPS, EPOCHS = 400, 800, 10


@dataclass(frozen=True)
class Mixture:
    weights: Vector  # per map input
    codebook: Matrix  # regimes by map inputs
    common: Matrix  # outputs by the sheet's columns
    coef: Array  # regimes by outputs by the sheet's columns
    noise: float = 1.0  # a variance: the latest estimate for a number, and 1 for classes

    @property
    def size(self) -> int:
        return len(self.codebook)

    def logits(self, sheet: Sheet) -> Matrix:
        """Rows by regimes: minus the squared distance, but for a constant per row."""
        pulls = (self.weights**2 * self.codebook).astype(np.float32)
        offsets = (pulls * self.codebook).astype(np.float32)
        logits = sheet.places @ (2 * pulls.T) - offsets.sum(axis=1)
        return np.asarray(logits if sheet.gaps is None else logits + sheet.gaps[:, sheet.on_map] @ offsets.T)

    def regimes(self, sheet: Sheet) -> Indices:
        return np.asarray(self.logits(sheet).argmax(axis=1))

    def scores(self, sheet: Sheet, regime: Indices) -> Matrix:
        return np.asarray(np.einsum("iot,it->io", self.coef.astype(np.float32)[regime], sheet.values))

    def only(self, regimes: Indices) -> "Mixture":
        return replace(self, codebook=self.codebook[regimes], coef=self.coef[regimes])


def blank(sheet: Sheet) -> Mixture:
    """One regime with no slopes, and equal weights."""
    n_map = len(sheet.on_map)
    common = np.zeros((sheet.outputs.shape[1], sheet.values.shape[1]))
    if sheet.n_classes:
        share = (sheet.weight @ sheet.outputs + 0.5) / (len(sheet.weight) + 1)
        common[:, 0] = np.log(share if sheet.n_classes > 2 else share / (1 - share))
    return Mixture(np.full(n_map, 2 / np.sqrt(max(n_map, 1))), np.zeros((1, n_map)), common, common[None])


def tuned(mixture: Mixture, sheet: Sheet, random: np.random.Generator, effort: float = 1.0) -> Mixture:
    """One descent. It may end with fewer regimes."""
    n_rows, width = sheet.weight.sum(), sheet.values.shape[1]
    shares = softmax(mixture.logits(sheet))
    centres = shares.T @ sheet.values / (shares.sum(axis=0)[:, None] + np.float32(1e-3))
    centres[:, 0] = 0
    departures = mixture.coef - mixture.common
    departures[:, :, 0] += (departures * centres[:, None]).sum(axis=2)

    variance = 0.0 if sheet.n_classes else max(float(mixture.noise), 1e-6)
    steps = int(effort * np.clip(EPOCHS * n_rows / BATCH, STEPS, MOST_STEPS))
    ridge = np.full((2, width), 1 / (n_rows * (DEPARTURE * (LOG_ODDS if sheet.n_classes else 1)) ** 2), np.float32)
    ridge[0, 0] /= 4
    ridge[1] /= 4
    ridge[1, 0] = 0

    log_weights = np.log(np.maximum(mixture.weights, 0.02)).astype(np.float32)
    codebook = np.array(mixture.codebook, np.float32, order="C")
    slopes = np.concatenate([departures, mixture.common[None]]).astype(np.float32, order="C")
    descend(
        *(
            sheet.values,
            sheet.on_map,
            sheet.outputs,
            _batches(sheet.weight, steps, random),
            variance,
            NOISE_FALL * variance,
        ),
        *(log_weights, codebook, slopes, centres, ridge, float(SPARSITY * np.sqrt(mixture.size) / n_rows)),
    )

    departures, common = slopes[:-1].astype(float), slopes[-1].astype(float)
    departures[:, :, 0] -= (departures * centres[:, None]).sum(axis=2)
    weights = np.exp(log_weights.astype(float))
    sway = weights**2 * codebook.std(axis=0)
    weights[sway < min(FAINT, 0.1 * sway.max())] = 0
    mixture = Mixture(weights, codebook.astype(float), common, common + departures, mixture.noise)
    # A unit that its rows have left drifts anywhere, and would catch new rows with an equation fitted on none.
    counts = np.bincount(mixture.regimes(sheet), minlength=mixture.size)
    return mixture.only(np.flatnonzero(counts >= min(FEWEST_ROWS, counts.max())))


def _batches(weight: Vector, steps: int, random: np.random.Generator) -> Indices:
    """Shuffled passes over the rows, in which a row comes as often as it weighs."""
    n_rows, passes = len(weight), 1 + steps * BATCH // len(weight)
    totals = np.cumsum(weight) * (n_rows / weight.sum())
    drawn = np.searchsorted(totals[:-1], np.arange(n_rows) + random.random((passes, 1)))
    return np.ascontiguousarray(random.permuted(drawn, axis=1).ravel()[: steps * BATCH].reshape(steps, BATCH))


def grown(mixture: Mixture, sheet: Sheet, size: int) -> Mixture:
    """Split the regimes that hold the most loss, each along the input across which its equation is least stable."""
    regime = mixture.regimes(sheet)
    scores = mixture.scores(sheet, regime)
    errors = sheet.outputs - sheet.expected(scores)
    weight = sheet.weight * (1 if sheet.n_classes else trust(errors[:, 0]))
    losses, errors = sheet.losses(scores) * weight, errors * weight[:, None].astype(np.float32)

    weights, codebook = np.maximum(mixture.weights, WAKING_WEIGHT), list(mixture.codebook)
    parents = list(range(mixture.size))
    while len(parents) < size:
        k = int(np.bincount(regime, losses, len(parents)).argmax())
        rows = np.flatnonzero(regime == k)
        step = np.zeros(len(weights))
        if cut := _weakest_seam(sheet, rows[:: 1 + len(rows) // SPLIT_ROWS], errors):
            j, middle, step = cut
            weights[j] = max(weights[j], SPLIT_WEIGHT)
            regime[rows[sheet.places[rows, j] > middle]] = len(parents)
        else:
            losses[rows] = 0
        codebook.append(codebook[k] + step)
        codebook[k] = codebook[k] - step
        parents.append(parents[k])
    return Mixture(weights, np.array(codebook), mixture.common, mixture.coef[parents], mixture.noise)


def _weakest_seam(sheet: Sheet, rows: Indices, errors: Matrix) -> tuple[int, float, Vector] | None:
    """The map input whose two halves most want different equations, its mean, and a step from one half to the other."""
    if len(rows) < 2:
        return None
    places = sheet.places[rows]
    middle = places.mean(axis=0)
    above = places > middle
    share = above.mean(axis=0, dtype=np.float32)
    if not (divides := (share > 0) & (share < 1)).any():
        return None
    values = sheet.values[rows] - sheet.values[rows].mean(axis=0)
    values[:, 0] = 1
    values /= np.sqrt((values**2).mean(axis=0) + np.float32(0.05))
    pulls = np.concatenate([(above - share).T @ (values * error[:, None]) for error in errors[rows].T], axis=1)
    j = int(np.where(divides, (pulls**2).sum(axis=1) / (share * (1 - share) + 1 / len(rows)), -1).argmax())
    return j, float(middle[j]), SPLIT_GAP / 2 * (places[above[:, j]].mean(axis=0) - places[~above[:, j]].mean(axis=0))


def thinned(mixture: Mixture, sheet: Sheet, size: int) -> Mixture:
    """Remove, one by one, the regime whose rows lose least by going to their next nearest."""
    logits, rows = mixture.logits(sheet), np.arange(len(sheet.values))
    losses = np.column_stack([sheet.losses(sheet.values @ coef.T.astype(np.float32)) for coef in mixture.coef])
    kept = np.ones(mixture.size, bool)
    while kept.sum() > size:
        first = logits.argmax(axis=1)
        others = logits.copy()
        others[rows, first] = -np.inf
        extra = (losses[rows, others.argmax(axis=1)] - losses[rows, first]) * sheet.weight
        gone = np.where(kept, np.bincount(first, extra, mixture.size), np.inf).argmin()
        kept[gone], logits[:, gone] = False, -np.inf
    return mixture.only(np.flatnonzero(kept))
