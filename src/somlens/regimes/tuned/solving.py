"""From a tuned map to short equations on the sheet's rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from somlens.arrays import Array, Indices, Matrix
from somlens.regimes.tuned.mixture import LOG_ODDS, Mixture, blank
from somlens.regimes.tuned.parts import Parts
from somlens.regimes.tuned.pooling import Posterior, Prior, Sums, shortened
from somlens.regimes.tuned.sheet import Sheet
from somlens.regimes.tuned.spikes import trust

UPDATES = 6
NEWTON_ROUNDS, FIRST_NEWTON_ROUNDS = 3, 10
FORESEEN = 0.06  # the share of the log loss that cutting may cost, per unit of threshold


@dataclass(frozen=True, eq=False)
class Solution:
    """The sums and learnt priors of one map, from which equations of any length follow cheaply."""

    mixture: Mixture
    sheet: Sheet
    regime: Indices
    centres: Matrix
    sums: tuple[Sums, ...]  # this and `priors` are per output
    priors: tuple[Prior, ...]
    centred: Array  # the equations with all their terms, about the centres
    caution: float = 1.0

    def start(self) -> Mixture:
        """Where further tuning begins."""
        mixture = replace(self.mixture, noise=self.priors[0].noise)
        common = np.average(self.dense, axis=0, weights=np.bincount(self.regime, minlength=mixture.size))
        return replace(mixture, common=common, coef=self.dense)

    def cautious(self, caution: float) -> "Solution":
        """With every row counting for that many times less, which shrinks all slopes."""
        if caution == self.caution:
            return self
        if not self.sheet.n_classes:
            posterior = Posterior(self.sums[0], self.priors[0], caution)
            return replace(self, caution=caution, centred=posterior.equations(posterior.common)[:, None])
        parts = Parts(self.sheet, self.mixture.logits(self.sheet))
        return _iterated(replace(self, caution=caution), parts, NEWTON_ROUNDS, updates=0)

    def coef(self, threshold: float, most_terms: int | None) -> Array:
        """Regimes by outputs by the sheet's columns, without the slopes whose squared z is under the threshold."""
        posteriors = [Posterior(*pair, self.caution) for pair in zip(self.sums, self.priors, strict=True)]
        coef = self.centred
        while threshold > 0.01:
            cut = np.stack([posterior.pruned(threshold) for posterior in posteriors], axis=1)
            if not self.sheet.n_classes or self._costs_as_foreseen(cut, threshold):
                coef = cut
                break
            threshold /= 3
        # A term that never changes within a regime belongs in its intercept.
        constant = np.equal(*self.ranges) & (abs(self.fill - self.centres) < 1e-3)
        coef = np.where(constant[:, None], 0, coef)
        if most_terms is not None:
            coef = np.stack([shortened(coef[:, at], sums, most_terms) for at, sums in enumerate(self.sums)], axis=1)
        return self._uncentred(coef)

    def outliers(self) -> int:
        return 0 if self.sheet.n_classes else int((trust((self.sheet.outputs - self.scores)[:, 0]) < 0.5).sum())

    @cached_property
    def dense(self) -> Array:
        return self._uncentred(self.centred)

    @cached_property
    def scores(self) -> Matrix:
        return self._scores(self.dense)

    @cached_property
    def ranges(self) -> tuple[Matrix, Matrix]:
        """The least and greatest value of each column in each regime; an empty regime has its centre."""
        low, high = self.centres.copy(), self.centres.copy()
        for k in np.unique(self.regime):
            values = self.sheet.values[self.regime == k]
            if self.sheet.gaps is not None:
                values = np.where(self.sheet.gaps[self.regime == k], np.nan, values)
            least, most = np.fmin.reduce(values), np.fmax.reduce(values)
            np.copyto(low[k], least, where=~np.isnan(least))
            np.copyto(high[k], most, where=~np.isnan(most))
        return low, high

    @cached_property
    def fill(self) -> Matrix:
        return np.asarray(np.clip(self.centres, *self.ranges))

    def _costs_as_foreseen(self, cut: Array, threshold: float) -> bool:
        """Where classes separate, a slope can look idle by its curvature and still be all that parts them."""
        before, after = (
            self.sheet.weight @ self.sheet.losses(self._scores(self._uncentred(coef))) for coef in (self.centred, cut)
        )
        return bool(after - before <= threshold * (0.5 + FORESEEN * before))

    def _scores(self, coef: Array) -> Matrix:
        return replace(self.mixture, coef=coef).scores(self.sheet, self.regime)

    def _uncentred(self, coef: Array) -> Array:
        coef = coef.copy()
        coef[:, :, 0] -= (coef * self.centres[:, None]).sum(axis=2)
        return coef


def single_equation(sheet: Sheet) -> Solution:
    return solve(blank(sheet), sheet, FIRST_NEWTON_ROUNDS if sheet.n_classes else 3)


def solve(mixture: Mixture, sheet: Sheet, rounds: int | None = None) -> Solution:
    logits = mixture.logits(sheet)
    parts = Parts(sheet, logits)
    coef = mixture.coef.copy()
    coef[:, :, 0] += (coef * parts.centres[:, None]).sum(axis=2)
    size = LOG_ODDS**2 if sheet.n_classes else 1
    common = np.append(1e4, np.full(coef.shape[2] - 1, 0.3 * size))
    prior = Prior(common, np.full(len(common), 0.1 * size * (mixture.size > 1)), mixture.noise)
    guess = Solution(mixture, sheet, logits.argmax(axis=1), parts.centres, (), (prior,) * coef.shape[1], coef)
    if sheet.n_classes:
        return _iterated(guess, parts, rounds or NEWTON_ROUNDS, updates=1)
    return _iterated(guess, parts, rounds or 1, UPDATES)


def _iterated(solution: Solution, parts: Parts, rounds: int, updates: int) -> Solution:
    """Rounds of reweighting, an output at a time, each with some updates of the prior."""
    coef, priors, sums = solution.centred.copy(), list(solution.priors), {}
    scores = parts.scores(coef)
    for _ in range(rounds):
        for output in range(len(priors)):
            sums[output] = parts.sums(scores, output)
            posterior = Posterior(sums[output], priors[output], solution.caution)
            for _ in range(updates):
                posterior = Posterior(sums[output], posterior.learnt(known_noise=bool(solution.sheet.n_classes)))
            step = posterior.equations(posterior.common) - coef[:, output]
            change = parts.scores(step[:, None])[:, 0]
            share = parts.safe_share(scores, output, change)
            priors[output] = posterior.prior
            coef[:, output] += share * step
            scores[:, output] += share * change
    return replace(solution, sums=tuple(sums.values()), priors=tuple(priors), centred=coef)
