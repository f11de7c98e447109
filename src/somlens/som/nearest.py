"""Which unit each row belongs to. Distances use only the cells that a row has."""

import numpy as np

from somlens.arrays import Indices, Matrix
from somlens.kernels.pool import blocks


def nearest_units(data: Matrix, codebook: Matrix) -> Indices:
    """Each row's nearest unit. Of units equally near, the first."""
    return two_nearest_units(data, codebook)[0]


def two_nearest_units(data: Matrix, codebook: Matrix) -> tuple[Indices, Indices]:
    """Each row's nearest unit and the next nearest."""
    centre = codebook.mean(axis=0)
    units = codebook - centre
    found = np.zeros((2, len(data)), np.intp)
    for block in blocks(len(data), 1024):
        present = np.isfinite(data[block])
        scores = present @ (units**2).T - 2 * np.where(present, data[block] - centre, 0) @ units.T
        found[0, block] = scores.argmin(axis=1)
        scores[np.arange(len(scores)), found[0, block]] = np.inf
        found[1, block] = scores.argmin(axis=1)
    return found[0], found[1]
