"""A map's size, when the user gives none."""

import math

from somlens.arrays import Matrix
from somlens.som.axes import main_axes

MOST_UNITS = 2500


def default_shape(data: Matrix) -> tuple[int, int]:
    """About 5 √rows units, with sides in the ratio of the data's two main axes. The longer side comes first."""
    units = min(math.ceil(5 * math.sqrt(len(data))), MOST_UNITS)
    first, second = main_axes(data).spreads
    ratio = 1 if first == 0 else first / max(second, first / units)
    columns = max(1, round(math.sqrt(units / ratio)))
    return round(units / columns), columns
