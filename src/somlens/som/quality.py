"""How well a map fits its data."""

import numpy as np

from somlens.arrays import Matrix, Vector
from somlens.som.grid import Grid
from somlens.som.nearest import two_nearest_units


def u_matrix(codebook: Matrix, grid: Grid) -> Vector:
    """Each unit's mean distance to its neighbours: high along the borders between clusters."""
    unit, neighbour = np.nonzero(grid.neighbours)
    distance = np.linalg.norm(codebook[unit] - codebook[neighbour], axis=1)
    return np.bincount(unit, distance, grid.size) / np.maximum(np.bincount(unit, minlength=grid.size), 1)


def map_errors(data: Matrix, codebook: Matrix, grid: Grid) -> tuple[float, float]:
    """The mean distance to the nearest unit, and the share of rows whose two nearest units do not touch."""
    first, second = two_nearest_units(data, codebook)
    distance = np.sqrt(np.nansum((data - codebook[first]) ** 2, axis=1))
    return float(distance.mean()), float(np.mean(grid.distances[first, second] > 1.5))
