"""One epoch of batch training: sum the rows of each unit, then smooth those sums over the grid."""

from dataclasses import dataclass

import numpy as np

from somlens.arrays import Matrix, Vector
from somlens.som.grid import Grid
from somlens.som.nearest import nearest_units


@dataclass(frozen=True)
class UnitSums:
    """Both are units by inputs. The sums of parts of a table, taken on one codebook, add up to those of the whole."""

    totals: Matrix  # of weight times (cell - the codebook's mean), so that large offsets cost no precision
    weights: Matrix  # of the cells present

    def __add__(self, other: "UnitSums") -> "UnitSums":
        return UnitSums(self.totals + other.totals, self.weights + other.weights)


def unit_sums(data: Matrix, codebook: Matrix, weight: Vector | None = None) -> UnitSums:
    units, cells = nearest_units(data, codebook), np.isfinite(data) * (1.0 if weight is None else weight[:, None])
    sums = UnitSums(np.zeros(codebook.shape), np.zeros(codebook.shape))
    np.add.at(sums.totals, units, np.where(cells > 0, data - codebook.mean(axis=0), 0) * cells)
    np.add.at(sums.weights, units, cells)
    return sums


def smooth(sums: UnitSums, codebook: Matrix, grid: Grid, radius: float, neighbourhood: str = "gaussian") -> Matrix:
    """The next codebook, from the sums taken on `codebook`. A unit that no row reaches stays where it is."""
    if neighbourhood == "bubble" or radius == 0:
        pull = 1.0 * (grid.distances <= radius + 1e-9)
    else:
        pull = np.exp(-0.5 * (grid.distances / radius) ** 2)
    weights = pull @ sums.weights
    return np.where(weights > 1e-200, codebook.mean(axis=0) + pull @ sums.totals / (weights + 1e-300), codebook)
