"""Numbers that stand for no measurement: codes such as -9999, infinities, and the zeros of a dead analyser."""

import re

import numpy as np
import pyarrow.compute as pc

from somlens.arrays import Mask, Vector
from somlens.tables.cells import read_number
from somlens.tables.draft import Draft, blanked, is_numeric, is_time, to_array
from somlens.tables.runs import runs
from somlens.tables.vocabulary import SWITCHED, SWITCHED_TAG, named, names_id

# Rows of nines, the ends of 16- and 32-bit integers, and the codes of well logs and Campbell loggers.
_WELL_KNOWN = re.compile(
    r"-?(9{3,}(\.9+)?|99\.9+|[67]999|3276[78]|214748364[78])|65535|4294967295|-99|-999\.25|-(7{4,}|8{4,}|9{3,}8)"
)
_ROUND = re.compile(r"-[1-9]0{2,}")
_HUGE = 1e30
_SHORTEST_OUTAGE = 5
_AS_IS = "; --as-is keeps them."


def blank_codes(draft: Draft, as_is: set[str]) -> None:
    """Only a column's least and greatest values are looked at first, so that clean columns cost little."""
    given = [number.value for cell in draft.options.missing if (number := read_number(cell, "."))]
    ends = {}
    for name, column in draft.columns.items():
        if is_numeric(column):
            if given:
                _blank(
                    name,
                    np.isin(_values(draft, name), given),
                    "Read {cells} of {examples} as missing in {columns}.",
                    draft,
                )
            low, high = (end.as_py() for end in pc.min_max(draft.columns[name]).values())
            if low is not None:
                ends[name] = (low, high)
    for name in [name for name, pair in ends.items() if np.isinf(pair).any()]:
        values = _values(draft, name)
        _blank(name, np.isinf(values), "Read {cells} of infinity as missing in {columns}.", draft)
        ends[name] = (np.fmin.reduce(values := _values(draft, name)), np.fmax.reduce(values))
    ends = {name: pair for name, pair in ends.items() if name not in as_is and not names_id(name)}
    suspects = [name for name, pair in ends.items() if any(map(_is_code_like, pair))]
    proven: set[float] = set()
    # A code that one column proves needs less proof in the others, so go round twice.
    for name in suspects * 2:
        values = _values(draft, name)
        codes = _codes(values, proven)
        proven.update(codes)
        _blank(
            name, np.isin(values, codes), "Read {cells} of the code {examples} as missing in {columns}" + _AS_IS, draft
        )
    _remember(proven, [pair for name, pair in ends.items() if name not in suspects], suspects, draft)
    _blank_outages([name for name, (low, _) in ends.items() if low == 0 or name in suspects], draft)


def _remember(codes: set[float], ranges: list[tuple[float, float]], cleaned: list[str], draft: Draft) -> None:
    """A file of a few rows cannot prove a code. It may be told those that no column could truly hold."""
    ranges = ranges + [
        (np.fmin.reduce(values), np.fmax.reduce(values)) for values in (_values(draft, name) for name in cleaned)
    ]
    safe = [
        code
        for code in sorted(codes)
        if not any(low - (high - low) <= code <= high + (high - low) and (code > 0 or low < 0) for low, high in ranges)
    ]
    if safe:
        draft.found["missing"] = tuple(f"{code:.10g}" for code in safe)


def _values(draft: Draft, name: str) -> Vector:
    return to_array(draft.columns[name]).astype(float, copy=False)


def _blank(name: str, where: Mask, notice: str, draft: Draft) -> None:
    if where.any():
        found = [f"{value:.10g}" for value in np.unique(_values(draft, name)[where])]
        draft.note(notice, name, where.sum(), found)
        draft.columns[name] = blanked(draft.columns[name], where)


def _is_code_like(value: float) -> bool:
    text = f"{value:.10g}"
    return bool(abs(value) >= _HUGE or _WELL_KNOWN.fullmatch(text) or _ROUND.fullmatch(text))


def _codes(values: Vector, proven: set[float]) -> list[float]:
    """The code-like values at either end that lie far outside all the rest."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low, high = 0, len(levels)
    while low < min(high, 4) and levels[low] < 0 and _is_code_like(levels[low]):
        low += 1
    while high > max(low, len(levels) - 4) and _is_code_like(levels[high - 1]):
        high -= 1
    rest = levels[low:high]
    outer = [*range(low), *range(high, len(levels))]
    return [levels[at] for at in outer if _is_code(levels[at], counts[at], rest, levels[at] in proven)]


def _is_code(value: float, count: int, rest: Vector, proven: bool) -> bool:
    well_known = abs(value) >= _HUGE or _WELL_KNOWN.fullmatch(f"{value:.10g}") is not None
    beyond_doubt = well_known and (value <= -999 or value >= _HUGE)
    if not len(rest):
        return proven or beyond_doubt
    span = rest[-1] - rest[0]
    gap = max(rest[0] - value, value - rest[-1])
    # Far is further than the rest spread, or well below zero where nothing else is negative.
    impossible = value < 0 <= rest[0]
    if proven or beyond_doubt:
        return bool(gap > span or impossible or (count > 1 and gap > span / 4))
    if count < 2 or len(rest) < (3 if well_known else 8):
        return False
    return bool(gap > (span if abs(value) >= 200 else 2 * span) or (impossible and gap > 5 * span / len(rest)))


def _blank_outages(names: list[str], draft: Draft) -> None:
    names = [name for name in names if not _can_be_off(name, draft.units.get(name, ""))]
    outages = {name: rows for name in names if (rows := _outage(_values(draft, name))).any()}
    if not any(map(is_time, draft.columns.values())):
        # Rows without times may be sorted by recipe, so there the measurement has to stop briefly and come back.
        outages = {name: rows for name, rows in outages.items() if _is_interlude(_values(draft, name), rows)}
    witnesses = [name for name, column in draft.columns.items() if is_numeric(column) and name not in outages]
    for name, rows in outages.items():
        together = sum(other[rows].mean() > 0.5 for other in outages.values())
        if together <= max(1, len(witnesses) / 2) and not any(
            _responds(_values(draft, other), rows) for other in witnesses[:200]
        ):
            notice = "Read {cells} in runs of zeros, far below all other values, as a dead sensor's gaps in {columns}"
            _blank(name, rows, notice + _AS_IS, draft)


def _can_be_off(name: str, unit: str) -> bool:
    """Flows, valves and drives do stand at zero."""
    is_rate = re.search(r"/ ?(h|hr|min|s|d)\b|^(rpm|[km]w|[gl]pm|tph|a)$", unit.lower())
    return bool(named(name, SWITCHED) or SWITCHED_TAG.search(name) or is_rate)


def _outage(values: Vector) -> Mask:
    """The long runs of zeros in a measurement that otherwise comes nowhere near zero."""
    zero = values == 0
    nothing = np.zeros(len(values), dtype=bool)
    if not _SHORTEST_OUTAGE <= zero.sum() <= len(values) / 2:
        return nothing
    live = values[~zero & ~np.isnan(values)]
    if len(live) < 20 or live.min() < 3 * live.std() or len(np.unique(live[:5000])) < 15:
        return nothing
    starts, lengths = runs(zero)
    long = np.repeat(zero[starts] & (lengths >= _SHORTEST_OUTAGE), lengths)
    # Zeros that are mostly scattered belong to something that is switched on and off.
    return zero if long.sum() > 0.8 * zero.sum() else nothing


def _is_interlude(values: Vector, rows: Mask) -> bool:
    present = rows[~np.isnan(values)]
    return bool(present.mean() < 0.25 and not present[0] and not present[-1] and len(runs(present)[0]) < 10)


def _responds(values: Vector, rows: Mask) -> bool:
    """Whether another column is far from its usual values in these rows: then the plant changed, not the sensor."""
    inside, outside = (part[~np.isnan(part)] for part in (values[rows], values[~rows]))
    if not len(inside) or not len(outside):
        return False
    return bool(abs(np.median(inside) - outside.mean()) > 4 * outside.std())
