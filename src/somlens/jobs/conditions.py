"""Which rows meet a user's condition."""

from typing import Any

import numpy as np
import pandas as pd

from somlens.arrays import Mask
from somlens.errors import InputError
from somlens.model.cells import numbers
from somlens.model.expression import parse_expression


def rows_where(frame: pd.DataFrame, condition: str) -> Mask:
    """A row with a gap in one of the condition's columns does not meet it."""
    expression = parse_expression(condition, frame.columns)

    def values_of(name: str) -> Any:
        return numbers(frame[name]) if frame[name].dtype.kind in "iuf" else frame[name]

    try:
        met = np.asarray(expression.evaluate(values_of))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"--where {condition!r} compares unlike things. Give numbers bare, and text or dates in quotes."
        ) from error
    if met.dtype != bool or met.shape != (len(frame),):
        raise InputError(f'--where needs a condition on a column, such as "feed rate > 5", not {condition!r}.')
    return np.asarray(met & frame[list(expression.columns)].notna().all(axis=1).to_numpy())
