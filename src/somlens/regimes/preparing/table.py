"""From what a user passes to the problem that a method solves, with a notice for each thing done on the way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from somlens.arrays import Indices, Matrix, Vector
from somlens.errors import InputError
from somlens.kernels.pool import blocks
from somlens.model.cells import as_frame, is_frame
from somlens.model.encoder import Encoder, Input
from somlens.model.model import Target
from somlens.model.wording import counted
from somlens.regimes.lags.past import Past
from somlens.regimes.preparing.inputs import choose_inputs, derived_steps, find_time, named_columns, terms_on_map
from somlens.regimes.preparing.targets import as_column, class_target, class_weights, number_target, sample_weights
from somlens.regimes.preparing.validation import choose_validation, listed_splits
from somlens.regimes.problem import Problem, Settings
from somlens.tables.names import listing

FEWEST_ROWS = 5
LARGEST = 1e70  # the product of two inputs can still be squared


@dataclass(frozen=True)
class Prepared:
    problem: Problem
    encoder: Encoder
    target: Target
    notices: tuple[str, ...]
    rows: Indices  # where the problem's rows are in the table given
    past: Past | None = None  # where lags are asked for


def prepare(
    X: Any,
    y: Any,
    settings: Settings,
    sample_weight: Any = None,
    groups: Any = None,
    classes: bool = False,
    inputs: Any = None,
) -> Prepared:
    table, about = _table_and_attrs(X, named=inputs is not None or settings.time is not None)
    notices = list(about.get("notices", ()))
    values, target = _read_target(as_column(y, len(table), "y"), classes, about.get("units", {}))
    if settings.threshold != "auto" and len(target.classes) != 2:
        raise InputError(f"A threshold needs two classes, and there are {len(target.classes)}.")
    weight = sample_weights(sample_weight, len(table))
    if settings.class_weight is not None:
        weight = weight * class_weights(settings.class_weight, target.classes, values, weight)
        notices.append("The classes are weighted, so the probabilities are not the classes' real frequencies.")
    encoder, on_map = _choose_encoder(table, settings, inputs, about, notices)

    # Every row is encoded, since one without a target may be the past of one that has it.
    matrix = encoder.encode(table)
    times = encoder.times(table) if encoder.time else None
    rows = _usable_rows(table, matrix, encoder, values, weight, target, bool(settings.lags), notices)
    rows, row_times = (rows, None) if times is None else _in_time_order(rows, times, notices)
    owned = not (isinstance(table, np.ndarray) and np.may_share_memory(table, matrix))
    kept = _take(matrix, rows, in_place=owned and not settings.lags)

    listed = isinstance(settings.cv, Iterable) and not isinstance(settings.cv, str)
    validation = choose_validation(
        kept,
        values[rows],
        len(target.classes),
        cv=listed_splits(settings.cv, rows, len(table)) if listed else settings.cv,
        groups=None if groups is None else as_column(groups, len(table), "groups").to_numpy()[rows],
        times=rows if row_times is None and settings.lags else row_times,  # lags say that the rows are in time
        seed=settings.seed,
    )
    weight = weight[rows] / weight[rows].mean()
    mask = terms_on_map(encoder, on_map)
    problem = Problem(kept, values[rows], weight, len(target.classes), encoder.terms, mask, validation, row_times)
    past = Past.of(encoder, matrix, times, rows) if settings.lags else None
    return Prepared(problem, encoder, target, tuple(notices), rows, past)


def _table_and_attrs(X: Any, named: bool) -> tuple[Any, dict[str, Any]]:
    """A frame without its attrs, which pandas would copy into every column, or an array of numbers."""
    if is_frame(X):
        frame = as_frame(X)
        return pd.DataFrame(frame, copy=False), frame.attrs
    array = np.asarray(X)
    if array.dtype.kind in "fiub" and not named:
        return array, {}
    return pd.DataFrame(array).add_prefix("x").infer_objects(), {}


def _read_target(column: pd.Series, classes: bool, units: dict[str, str]) -> tuple[Vector, Target]:
    name = "target" if column.name is None else str(column.name)
    unit = {**column.attrs.get("units", {}), **units}.get(name, "")
    if not classes:
        return number_target(column.rename(name)), Target(name, unit)
    values, labels = class_target(column.rename(name))
    return values, Target(name, "", labels)


def _choose_encoder(
    table: Any, settings: Settings, wanted: Any, about: dict[str, Any], notices: list[str]
) -> tuple[Encoder, list[str] | None]:
    """The encoder without lags, and the names allowed on the map."""
    framed = isinstance(table, pd.DataFrame)
    columns = list(table.columns) if framed else [f"x{at}" for at in range(table.shape[1])]
    if framed:
        time = find_time(table, settings.time)
        named = [settings.map_features] if isinstance(settings.map_features, str) else settings.map_features
        spared = {name for name in (() if named is None else np.ravel(named)) if isinstance(name, str)}
        inputs, said = choose_inputs(table, wanted, spared, time, about.get("units", {}))
        notices += said
        encoder = Encoder(inputs, time=time)
    else:
        encoder = Encoder(tuple(map(Input, columns)))
    if len(set(encoder.terms)) < len(encoder.terms):
        twice = pd.Index(encoder.terms)[pd.Index(encoder.terms).duplicated()]
        raise InputError(f'"{twice[0]}" is both a column and a category of another column. Rename the column.')
    encoder = encoder.with_steps(*derived_steps(settings.derive, encoder))
    if settings.map_features is None:
        return encoder, None
    return encoder, named_columns(settings.map_features, columns + [s.name for s in encoder.added], "map_features")


def _usable_rows(
    table: Any,
    matrix: Matrix,
    encoder: Encoder,
    values: Vector,
    weight: Vector,
    target: Target,
    lagged: bool,
    notices: list[str],
) -> Indices:
    inputs = matrix[:, : len(encoder.input_terms)]
    wanted = ~np.isnan(values) & (weight > 0)
    blank, gaps = np.zeros(len(inputs), bool), np.zeros(inputs.shape[1], int)
    _refuse_huge(values[wanted, None], [target.name])
    for block in blocks(len(inputs)):
        if not -LARGEST <= matrix[block].min() <= matrix[block].max() <= LARGEST:  # which a gap fails too
            _refuse_huge(matrix[block], encoder.terms)
            missing = np.isnan(inputs[block])
            blank[block] = missing.all(axis=1)
            gaps += missing[wanted[block] & ~blank[block]].sum(axis=0)
    left_out = {
        f'no value of "{target.name}"': np.isnan(values),
        "a weight of 0": ~np.isnan(values) & ~wanted,
        "no input at all": wanted & blank,
    }
    reasons = [f"{counted(mask.sum(), 'row')} with {why}" for why, mask in left_out.items() if mask.any()]
    notices += [f"Left out of fitting: {reason}." for reason in reasons]
    if lagged and np.isnan(values).any():
        notices[-len(reasons)] = f"Used only as history: {reasons[0]}."
    rows = np.flatnonzero(wanted & ~blank)
    if len(rows) < FEWEST_ROWS:
        without = f", without {' and '.join(reasons)}" if reasons else ""
        raise InputError(f"Fitting needs at least {FEWEST_ROWS} rows, and has {len(rows)} sample(s){without}.")
    if target.classes and len(np.unique(values[rows])) < 2:
        only = target.classes[int(values[rows[0]])]
        raise InputError(f'"{target.name}" has only one class, "{only}". Fitting needs rows of at least two.')
    if gaps.any():
        notices += _gap_notices(table, encoder, gaps, len(rows))
    return rows


def _refuse_huge(values: Matrix, names: Sequence[str]) -> None:
    if (huge := abs(values) > LARGEST).any():
        row, column = np.argwhere(huge)[0]
        raise InputError(
            f'"{names[column]}" holds {values[row, column]:.3g}, and fitting takes numbers up to {LARGEST:.0e}. '
            "Blank it if it stands for a missing value, or use a larger unit."
        )


def _gap_notices(table: Any, encoder: Encoder, gaps: Indices, n_rows: int) -> list[str]:
    by_input = {given.name: int(gaps[encoder.position[given.terms[0]]]) for given in encoder.inputs}
    empty = [name for name, count in by_input.items() if count == n_rows]
    partial = {name: count for name, count in by_input.items() if 0 < count < n_rows}
    frame = table if is_frame(table) else pd.DataFrame(table, columns=list(by_input), copy=False)
    infinite = [name for name, count in by_input.items() if count and frame[name].isin([np.inf, -np.inf]).any()]
    notices = [f"Infinite values count as missing, in {listing(infinite)}."] if infinite else []
    if empty:
        notices.append(f"Left out of fitting, being empty: {listing(empty)}.")
    if partial:
        notices.append(
            f"Missing cells: {sum(partial.values()):,}, in {listing(sorted(partial, key=partial.__getitem__)[::-1])}. "
            "The regime is found on the inputs present, and its equation fills in its usual values."
        )
    return notices


def _in_time_order(rows: Indices, times: Vector, notices: list[str]) -> tuple[Indices, Vector]:
    times = times[rows]
    if (undated := np.isnan(times)).all():
        raise InputError("The time column is empty in every row that has a target. Name another, or remove it.")
    if undated.any():
        notices.append(f"Rows without a time ({undated.sum():,}) keep their place after the row before them.")
        times = pd.Series(times).ffill().bfill().to_numpy()
    if (np.diff(times) < 0).any():
        notices.append("The rows were put in time order for fitting.")
    order = np.argsort(times, kind="stable")
    return rows[order], times[order]


def _take(matrix: Matrix, rows: Indices, in_place: bool) -> Matrix:
    """`matrix[rows]`, without a second copy of a large table."""
    if len(rows) == len(matrix) and (np.diff(rows) > 0).all():
        return matrix
    if not in_place or len(rows) < len(matrix) / 4:
        return matrix[rows]
    for columns in blocks(matrix.shape[1], 4):
        matrix[: len(rows), columns] = matrix[rows, columns]
    return matrix[: len(rows)]
