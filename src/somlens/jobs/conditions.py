"""Which rows meet a user's condition."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from somlens.arrays import Mask
from somlens.errors import InputError
from somlens.model.cells import numbers
from somlens.model.expression import Expression, parse_expression


def rows_where(frame: pd.DataFrame, condition: str) -> Mask:
    """Text matches whatever its case. A row with a gap in one of the condition's columns does not meet it."""
    try:
        expression = _lowered(parse_expression(condition, frame.columns))
    except InputError as error:
        raise InputError(f"{error} In --where, text and dates go in quotes.") from error

    def values_of(name: str) -> Any:
        cells = frame[name]
        if cells.dtype.kind in "iuf":
            return numbers(cells)
        return cells.astype("str").str.lower() if cells.dtype.kind in "OU" else cells

    try:
        met = np.asarray(expression.evaluate(values_of))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"--where {condition!r} compares unlike things. Give numbers bare, and text or dates in quotes."
        ) from error
    if met.dtype != bool or met.shape != (len(frame),):
        raise InputError(f'--where needs a condition on a column, such as "feed rate > 5", not {condition!r}.')
    return np.asarray(met & frame[list(expression.columns)].notna().all(axis=1).to_numpy())


def _lowered(expression: Expression) -> Expression:
    if expression.operation == "text":
        return replace(expression, value=str(expression.value).lower())
    return replace(expression, operands=tuple(map(_lowered, expression.operands)))
