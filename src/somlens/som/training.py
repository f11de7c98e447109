"""Batch training: from a first codebook, epochs whose neighbourhood narrows."""

import numpy as np

from somlens.arrays import Matrix, Vector
from somlens.som.axes import main_axes
from somlens.som.epoch import smooth, unit_sums
from somlens.som.grid import Grid

END_RADIUS = 1.0


def train_map(
    data: Matrix,
    grid: Grid,
    *,
    weight: Vector | None = None,
    start: str | Matrix = "pca",
    neighbourhood: str = "gaussian",
    epochs: int | None = None,
    start_radius: float | None = None,
    end_radius: float = END_RADIUS,
    seed: int = 0,
) -> Matrix:
    """The codebook, in the data's units."""
    axes = main_axes(data)
    if not isinstance(start, str):
        codebook = np.asarray(start, float)
    elif start == "random":
        codebook = data[np.random.default_rng(seed).integers(len(data), size=grid.size)]
        codebook = np.where(np.isfinite(codebook), codebook, axes.centre)
    else:
        place = grid.positions - grid.positions.mean(axis=0)
        place = (place / np.maximum(place.max(axis=0), 1))[:, np.argsort(-place.max(axis=0))]
        codebook = axes.centre + place * axes.spreads @ axes.directions
    first = max(max(grid.rows, grid.columns) / 4, end_radius) if start_radius is None else start_radius
    for radius in np.linspace(end_radius, first, epochs or 15)[::-1]:
        codebook = smooth(unit_sums(data, codebook, weight), codebook, grid, radius, neighbourhood)
    return codebook
