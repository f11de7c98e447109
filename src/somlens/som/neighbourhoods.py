"""How far a unit's rows pull on the units around it. Each function pools `values` (a row per unit) over the grid."""

import numpy as np

from somlens.arrays import Array, Matrix
from somlens.kernels.pool import blocks
from somlens.som.grid import Grid

# Standard deviations past which a Gaussian counts as zero. Products of two stay clear of slow, subnormal floats.
_CUT = 20


def gaussian(values: Matrix, grid: Grid, radius: float) -> Matrix:
    """A Gaussian is one along the rows times one up the columns, so two small products replace a large one."""
    rows, columns = grid.rows, grid.columns
    sheet = values.reshape(rows, columns, -1)
    if grid.topology == "rectangular" or rows == 1:
        along = _bell(columns, 1.0, radius) @ sheet
        return (_bell(rows, 1.0, radius) @ along.reshape(rows, -1)).reshape(values.shape)

    # Odd rows sit half a step to the right, so work along the rows on a line of half steps.
    halves, up = _bell(2 * columns, 0.5, radius), _bell(rows, np.sqrt(0.75), radius)
    along, pooled = np.empty_like(sheet), np.empty((rows, sheet[0].size))
    for target in 0, 1:
        for source in 0, 1:
            np.matmul(halves[target::2, source::2].copy(), sheet[source::2], out=along[source::2])
        pooled[target::2] = up[target::2] @ along.reshape(rows, -1)
    return pooled.reshape(values.shape)


def _bell(count: int, step: float, radius: float) -> Array:
    """The Gaussian weights between `count` points on a line."""
    places = np.arange(count)
    apart = np.minimum(places * step, _CUT * radius) / radius
    curve = np.exp(-0.5 * apart * apart) * (places * step < _CUT * radius)
    return np.asarray(curve[np.abs(places[:, None] - places)])


def bubble(values: Matrix, grid: Grid, radius: float) -> Matrix:
    """Every unit within the radius counts fully."""
    x, y = grid.positions.T
    reach = radius + 1e-9  # neighbours are 1 apart, give or take rounding
    used = np.flatnonzero(values.any(axis=1))
    pooled = np.empty_like(values)
    for block in blocks(grid.size, 128):
        near = used[(y[used] >= y[block.start] - reach) & (y[used] <= y[block.stop - 1] + reach)]
        inside = (x[block, None] - x[near]) ** 2 + (y[block, None] - y[near]) ** 2 <= reach * reach
        pooled[block] = inside.astype(float) @ values[near]
    return pooled


NEIGHBOURHOODS = {"gaussian": gaussian, "bubble": bubble}
