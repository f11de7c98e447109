"""How rows usually scatter around their regime's centre, which is what a novel row is measured against."""

import numpy as np

from somlens.arrays import Indices, Mask, Matrix, Vector
from somlens.model.encoder import Encoder
from somlens.model.evidence import Novelty, Profile
from somlens.model.novelty import distance_parts
from somlens.model.steps import Combination
from somlens.model.wording import category_terms
from somlens.regimes.profiles import thinned

FLAGGED = 0.008  # of ordinary rows; the ranges of the drivers flag a few more
MOST_ROWS = 4000
MOST_CELLS = 2**20
MOST_AXES = 100
FEWEST_MEMBERS = 10
LEAST_VARIANCE = 1e-3  # in any direction, as a share of a term's own


def watched_terms(encoder: Encoder, on_map: Mask) -> Mask:
    """The measurements that may define regimes. A latent component stands for all the inputs behind it."""
    categories = category_terms(encoder)
    watched = np.zeros(len(encoder.terms), bool)
    watched[: len(on_map)] = on_map
    for step in encoder.added:
        if isinstance(step, Combination):
            watched[: len(step.weights)] = True
            watched[encoder.position[step.name]] = False
    return watched & [term not in categories for term in encoder.terms]


def gather_novelty(matrix: Matrix, regime: Indices, counts: Vector, profile: Profile, watched: Mask) -> Novelty | None:
    """The limit comes from stretches of rows that were left out when the scatter was measured."""
    rows = thinned(np.arange(len(matrix)), int(np.clip(MOST_CELLS // matrix.shape[1], 300, MOST_ROWS)))
    values = matrix[rows]
    terms = np.flatnonzero(watched & ~np.isnan(values).all(axis=0))
    if not len(terms):
        return None
    members = counts[regime[rows], None]
    if np.median(members) < FEWEST_MEMBERS:
        centres = profile.centre[None, terms]
        residuals = values[:, terms] - centres
    else:
        centres = profile.mean[:, terms]
        residuals = (values[:, terms] - centres[regime[rows]]) * (members / np.maximum(members - 1, 1))
    scale = _spread(residuals, profile.scale[terms])
    residuals /= scale
    tame = np.nan_to_num(np.clip(residuals, -6, 6))
    distances = []
    for held in np.array_split(np.arange(len(rows)), 2 if len(rows) >= 20 * len(terms) + 200 else 5):
        axes, variance = _axes(np.delete(tame, held, axis=0))
        distances.append(distance_parts(residuals[held], axes).sum(axis=1) / variance)
    axes, variance = _axes(tame)
    usual, high, limit = np.quantile(np.concatenate(distances), [0.5, 0.9, 1 - FLAGGED], method="weibull")
    # Spikes among the training rows are not ordinary, and must not push the limit out to themselves.
    limit = min(limit, high * max(high / max(usual, 1e-9), 1.5) ** 3)
    return Novelty(terms, centres, scale, axes, float(max(limit, 9) * variance))


def _spread(residuals: Matrix, overall: Vector) -> Vector:
    """A standard deviation that a few spikes do not inflate."""
    sizes, count = np.nan_to_num(np.abs(residuals)), (~np.isnan(residuals)).sum(axis=0)
    first = np.minimum(sizes, 10 * sizes.sum(axis=0) / count)
    spread = np.sqrt((first**2).sum(axis=0) / count)
    return np.asarray(np.maximum(spread, 0.05 * overall))


def _axes(residuals: Matrix) -> tuple[Matrix, float]:
    """Probabilistic PCA: the inverse covariance is (I - axes axes') / variance."""
    rows, terms = residuals.shape
    wide = rows < terms
    variances, directions = np.linalg.eigh((residuals @ residuals.T if wide else residuals.T @ residuals) / rows)
    kept = min(terms - 1, rows // 4, MOST_AXES)
    variance = max(float(variances[: len(variances) - kept].sum() / (terms - kept)), LEAST_VARIANCE)
    large = (np.arange(len(variances)) >= len(variances) - kept) & (variances > variance)
    variances, directions = variances[large], directions[:, large]
    if wide:
        directions = residuals.T @ directions / np.sqrt(rows * variances)
    return directions * np.sqrt(1 - variance / variances), variance
