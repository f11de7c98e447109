"""Slow, obvious twins of the map's kernels."""

import numpy as np


def squares(data, codebook):
    """Rows by units, over the cells present, added one input after another."""
    total = np.zeros((len(data), len(codebook)))
    for cells, values in zip(np.asarray(data, float).T, codebook.T, strict=True):
        total += np.where(np.isfinite(cells)[:, None], (cells[:, None] - values) ** 2, 0)
    return total


def nearest(data, codebook):
    return squares(data, codebook).argmin(axis=1)


def pull(grid, radius, neighbourhood):
    if neighbourhood == "bubble" or radius == 0:
        return 1.0 * (grid.distances <= radius + 1e-9)
    return np.exp(-(grid.distances**2) / (2 * radius**2))


def epoch(data, codebook, grid, radius, neighbourhood="gaussian", weight=None):
    """Each unit becomes the mean of all rows, each weighted by how near its own unit lies on the grid."""
    shares = pull(grid, radius, neighbourhood)[:, nearest(data, codebook)] * (1 if weight is None else weight)
    present = np.isfinite(data)
    total, mass = shares @ np.where(present, data, 0), shares @ present
    return np.divide(total, mass, out=codebook.copy(), where=mass > 0)


def curved_rows(n_rows, width, seed=0):
    """Rows near a curved surface, as the readings of one plant are."""
    random = np.random.default_rng(seed)
    surface = np.tanh(random.normal(size=(n_rows, 2)) @ random.normal(size=(2, width)))
    return surface + 0.05 * random.normal(size=(n_rows, width))


def with_gaps(data, share=0.2, seed=0):
    return np.where(np.random.default_rng(seed).random(data.shape) < share, np.nan, data)
