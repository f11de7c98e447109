"""Two kinds of sheet: a table of constants, and rows that all hold the same formulas."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_col_to_name, xl_range_abs

from somlens.errors import InputError

MOST_COLUMNS = 16_384
HERE = "#"  # stands for the row's number in a cell's address


class Exact(float):
    """XlsxWriter keeps 16 digits of a number, and a float has 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).upper()


def write_value(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    """Text stays text, whatever it starts with."""
    if isinstance(value, str):
        sheet.write_string(row, column, value, style)
    elif isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, bool(value), style)
    else:
        sheet.write_number(row, column, Exact(value), style)


class Constants:
    """A sheet of labelled rows, filled from the top."""

    def __init__(self, book: Any, name: str) -> None:
        self.sheet, self._bold, self._next = book.add_worksheet(name), book.add_format({"bold": True}), 0
        self.sheet.set_column(0, 0, 34)
        self.sheet.set_column(1, MOST_COLUMNS - 1, 15)
        self.sheet.freeze_panes(0, 1)

    def heading(self, *cells: str) -> None:
        self._next += bool(self._next)
        for column, cell in enumerate(cells):
            write_value(self.sheet, self._next, column, cell, self._bold)
        self._next += 1

    def row(self, label: str, values: Iterable[Any]) -> str:
        """Write a row, and return the address of its values."""
        return self.rows([label], [values])

    def rows(self, labels: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
        first, column = self._next, 1
        for label, values in zip(labels, rows, strict=True):
            for column, value in enumerate([label, *values]):
                write_value(self.sheet, self._next, column, value)
            self._next += 1
        return f"{self.sheet.name}!{xl_range_abs(first, 1, self._next - 1, max(column, 1))}"


class Working:
    """The columns of intermediate results, to the right of what is typed."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.columns: list[tuple[str, str]] = []  # title and formula
        self._index: dict[str, int] = {}

    def add(self, title: str, formula: str) -> str:
        """Add a column, and return its cell. A formula between braces works on arrays."""
        at = self.first + len(self.columns)
        if at >= MOST_COLUMNS:
            raise InputError(f"The model needs more than a sheet's {MOST_COLUMNS:,} columns. Export it as .py.")
        self.columns.append((title, formula))
        self._index[cell_at(at)] = at
        return cell_at(at)

    def span(self, cells: Sequence[str]) -> str:
        """One range with these cells' values, copied side by side if they are not so already."""
        places = [self._index[cell] for cell in cells]
        if places != list(range(places[0], places[0] + len(places))):
            cells = [self.add(self.columns[self._index[cell] - self.first][0], cell) for cell in cells]
        return f"{cells[0]}:{cells[-1]}"


def cell_at(column: int) -> str:
    return f"{xl_col_to_name(column)}{HERE}"
