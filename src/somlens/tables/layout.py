"""Finding, among the first rows of a file, where the column names are and where the data begin."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somlens.errors import InputError
from somlens.tables.cells import Kind, kind_of, read_number
from somlens.tables.names import fold
from somlens.tables.vocabulary import NO_UNIT, UNIT, is_unit, names_id, names_time, words_of

_VALUES = (Kind.NUMBER, Kind.TIME)
_LOOKED_AT = 60  # columns; a wider table has no other layout further right
_HEADER_DEPTH = 30


@dataclass(frozen=True)
class Layout:
    names: int | None  # the row of the column names
    start: int  # the first row of data
    valued: list[int]  # columns that hold numbers or times, among those looked at


def find_layout(rows: list[list[str]], header_row: int | None, source: str) -> Layout:
    """`rows` are stripped. `header_row` is the user's word, counted from 1."""
    if not any(map(any, rows)):
        raise InputError(f"{source} is empty. Export it again.")
    if header_row and (header_row > len(rows) or not any(rows[header_row - 1])):
        raise InputError(f"{source} has no names in row {header_row}. Check --header-row.")
    head = _Head([[] if at < (header_row or 0) else row for at, row in enumerate(rows)])
    if not head.valued:
        fullest = max(range(min(len(rows), _HEADER_DEPTH)), key=lambda at: sum(map(bool, rows[at])))
        after = fullest + 1 if header_row is None else header_row
        return Layout(after - 1 if after else None, after, [])
    first = head.first_full_row()
    names = head.names_row(first) if header_row is None else header_row - 1 if header_row else None
    if names is None:
        while first and head.is_data(first - 1):
            first -= 1
        return Layout(None, first, head.valued)
    start = 1 + max([names, *(at for at in range(names, first) if head.is_heading(at))])
    return Layout(names, start, head.valued)


def unit_share(row: list[str]) -> float:
    """How much of a row reads as units."""
    cells = [cell for cell in row[:_LOOKED_AT] if cell]
    if cells and len(words_of(cells[0])) <= 2 and words_of(cells[0])[-1:] in [[word] for word in UNIT]:
        return 1.0
    units = [is_unit(cell) or fold(cell) in NO_UNIT or cell[0] + cell[-1] in ("[]", "()") for cell in cells]
    if len(units) > 2 and row[0] and not units[0] and any(map(is_unit, cells)):
        units = units[1:]  # the first cell may say what the row is, or how the time is written
    return sum(units) / max(1, len(units))


class _Head:
    """The first rows, seen against what most of their columns hold."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.kinds = [[*map(kind_of, row[:_LOOKED_AT]), *[Kind.EMPTY] * (_LOOKED_AT - len(row))] for row in rows]
        self.filled = [_LOOKED_AT - kinds.count(Kind.EMPTY) for kinds in self.kinds]
        with_values = [at for at, kinds in enumerate(self.kinds) if any(kind in _VALUES for kind in kinds)]
        # Counted by cell, so that many short lines of settings do not outweigh the table.
        sizes = [self.filled[at] for at in with_values]
        self.usual = float(np.median(np.repeat(sizes, sizes))) if sizes else 0.0
        core = [at for at in with_values if self.filled[at] >= self.usual / 2]
        core = core[len(core) // 4 :]
        counts = [Counter(self.kinds[at][column] for at in core) for column in range(_LOOKED_AT)]
        self.used = [at for at, seen in enumerate(counts) if seen[Kind.EMPTY] < len(core)]
        self.valued = [
            at for at in self.used if counts[at][Kind.NUMBER] + counts[at][Kind.TIME] > counts[at][Kind.TEXT]
        ]
        self.timed = [at for at in self.valued if counts[at][Kind.TIME] > counts[at][Kind.NUMBER]]
        self.core = core

    def _count(self, at: int, *kinds: Kind) -> int:
        return sum(self.kinds[at][column] in kinds for column in self.valued)

    def _stamp(self, at: int) -> Kind | None:
        return self.kinds[at][self.timed[0]] if self.timed else None

    def is_data(self, at: int) -> bool:
        if self._stamp(at) is Kind.TIME:
            return not self._is_setting(at)
        values = self._count(at, *_VALUES)
        if not values or self._stamp(at) is Kind.TEXT or self._is_setting(at):
            return False
        return values >= self._count(at, Kind.TEXT) and at not in self._axes and not self._is_units(at)

    def is_heading(self, at: int) -> bool:
        """Whether a row between the names and the data says more about the columns."""
        return not self.is_data(at) and (self._count(at, Kind.TEXT) > 0 or self._is_units(at))

    def _is_units(self, at: int) -> bool:
        return unit_share(self.rows[at]) == 1 and self._count(at, Kind.NUMBER) < self.filled[at]

    def _is_setting(self, at: int) -> bool:
        first = next(filter(None, self.rows[at]), "")
        return first.endswith((":", "=")) or first.startswith(("##", "# "))

    def first_full_row(self) -> int:
        """The first row that is data beyond doubt."""
        full = [
            at
            for at in range(len(self.rows))
            if self.filled[at] >= self.usual / 2
            and self.is_data(at)
            and not self._count(at, Kind.TEXT)
            and self._stamp(at) in (None, Kind.TIME)
        ] or self.core
        # Settings can look like data, but they have no names above them, and the table's names follow.
        for at in range(min(len(self.rows), full[0] + _HEADER_DEPTH)):
            if self._is_wordy(at):
                below = [row for row in full if row > at]
                if len(below) > len(full) / 2 and (at > full[0] or not self._is_setting(at)):
                    return below[0]
        return full[0]

    def _is_wordy(self, at: int) -> bool:
        words = {self.rows[at][column] for column in self.valued if self.kinds[at][column] is Kind.TEXT}
        return len(words) > 0.6 * len(self.valued) and self.filled[at] > 0.6 * len(self.used) and not self.is_data(at)

    def names_row(self, first: int) -> int | None:
        above = [at for at in range(first) if self.filled[at]]
        candidates = [at for at in above if not self.is_data(at)][-_HEADER_DEPTH:]
        merits = {at: merit for at in candidates if (merit := self._merit(at, candidates))}
        if merits:
            # Tags stand above their descriptions; in a narrow table, a row above the names is a setting.
            return max(merits, key=lambda at: (merits[at], -at if len(self.used) > 2 else at))
        # Names such as "fat, 850, 900" are mostly numbers, but stand over numbers only.
        mixed = [at for at in above[-1:] if self._count(at, Kind.TEXT) and self.filled[at] > len(self.used) / 2]
        return next((at for at in mixed if self._stamp(at) is not Kind.TIME), None)

    def _merit(self, at: int, candidates: list[int]) -> float:
        """How well a row would name the columns; 0 if it would not."""
        row, kinds = self.rows[at], self.kinds[at]
        names = [row[column] for column in self.used if kinds[column] is not Kind.EMPTY]
        width = len(self.used)
        last = at == candidates[-1]
        if not (len(names) > width / 2 or (last and len(row) > 1 and len(names) >= min(2, width / 2))):
            return 0.0
        if at in self._axes:
            return 2.0
        if not self._count(at, Kind.TEXT, Kind.NUMBER):
            return 0.0
        if self._is_setting(at) and self._count(at, *_VALUES) > len(self.valued) / 3:
            return 0.0
        merit = 1 + (len(names) + len(set(names))) / (2 * width)
        merit -= 0.5 * sum(kinds[column] in _VALUES for column in self.used) / width
        merit -= 0.6 * max(0.0, 2 * unit_share(row) - 1) + 0.3 * self._is_setting(at)
        merit += 0.15 * any(names_time(row[column]) for column in self.timed if column < len(row))
        merit += 0.05 * (names_id(names[0]) or fold(names[0]) in ("tag", "tagname", "tag name")) if names else 0
        # What stands apart from the rest of the header is a title or another table.
        merit -= 0.2 * any(not self.filled[below] or self.is_data(below) for below in range(at, candidates[-1]))
        return round(merit, 6)

    @cached_property
    def _axes(self) -> set[int]:
        """The row, if any, whose numbers are names: wavelengths, sizes or years."""
        numbered = [at for at in range(len(self.rows)) if self._count(at, Kind.NUMBER) > len(self.valued) / 2]
        for place, at in enumerate(numbered[:3]):
            has_names = any(self._count(above, Kind.TEXT) > len(self.valued) / 2 for above in range(max(0, at - 2), at))
            if self._stamp(at) is not Kind.TIME and self._is_axis(at, numbered[place + 1 :][:30], has_names):
                return {at}
        return set()

    def _is_axis(self, at: int, below: list[int], has_names: bool) -> bool:
        columns = [column for column in self.valued if self.kinds[at][column] is Kind.NUMBER]
        if not below or len(columns) < (8 if has_names else 2):
            return False
        axis, *others = ([self._number(row, column) for column in columns] for row in [at, *below])
        steps = np.diff(axis)
        if max(np.mean(steps > 0), np.mean(steps < 0)) < 0.9:
            return False
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        apart = np.mean((axis > high + 3 * (high - low)) | (axis < low - 3 * (high - low))) > 0.9 and len(below) > 2
        return bool(apart or (_is_even(axis) and not any(map(_is_even, others))))

    def _number(self, at: int, column: int) -> float:
        cell = self.rows[at][column] if column < len(self.rows[at]) else ""
        number = read_number(cell, ".") or read_number(cell, ",")
        return number.value if number else np.nan


def _is_even(values: list[float]) -> bool:
    steps = np.diff(values)
    return len(steps) > 2 and bool(np.mean(np.abs(steps - np.median(steps)) < 0.02 * abs(np.median(steps))) > 0.9)
