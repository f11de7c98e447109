"""Columns that build on each other, laid out as the fewest steps of a WITH clause."""

import re
from collections.abc import Sequence

from somlens.errors import InputError
from somlens.export.dialects import Dialect

ROW = "somlens_row"
LONGEST_SUM = 100  # SQLite refuses an expression that is nested 1,000 deep, and a + b + c nests

_COLUMN = re.compile(r"\bc\d+_\w*")


class Stages:
    """Each column goes into the first step after those that it uses, and is carried as far as it is needed."""

    def __init__(self, name: str, dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect
        self._formulas: dict[str, str] = {}
        self._sources: dict[str, list[str]] = {}
        self._depth: dict[str, int] = {}

    def read(self, hint: str, formula: str) -> str:
        """Add a column of the first step. Only these formulas may hold users' text, which is not searched."""
        return self._add(hint, formula, [])

    def add(self, hint: str, formula: str) -> str:
        """Add a column, and return its name. `{previous}` in the formula stands for the step before."""
        return self._add(hint, formula, _COLUMN.findall(formula))

    def _add(self, hint: str, formula: str, sources: list[str]) -> str:
        name = f"c{len(self._formulas) + 1}_{'_'.join(re.findall('[a-z0-9]+', hint.lower()))[:30]}"
        self._formulas[name], self._sources[name] = formula, sources
        self._depth[name] = max((self._depth[source] + 1 for source in sources), default=0)
        return name

    def steps(self, origin: str, wanted: Sequence[str], carried: Sequence[str] = (ROW,)) -> list[str]:
        """The WITH entries that lead from `origin` to one named as this is, with the columns wanted."""
        needed, steps = dict.fromkeys(wanted), []
        last = max((self._depth[name] for name in needed), default=0)
        for depth in range(last, -1, -1):
            if len(needed) + len(carried) > self.dialect.most_columns:
                raise too_wide(len(needed) + len(carried), self.dialect)
            previous = f"{self.name}_{depth}" if depth else origin
            new = {name: self._formulas[name] for name in needed if self._depth[name] == depth}
            if depth:
                new = {name: formula.replace("{previous}", previous) for name, formula in new.items()}
            columns = [*carried, *(f"{new[name]} AS {name}" if name in new else name for name in needed)]
            name = self.name if depth == last else f"{self.name}_{depth + 1}"
            steps.append(entry(name, f"SELECT {', '.join(columns)} FROM {previous} AS given"))
            needed = dict.fromkeys(part for name in needed for part in (self._sources[name] if name in new else [name]))
        return steps[::-1]


def entry(name: str, query: str) -> str:
    """Materialised, or the database would work a column out again wherever it is used."""
    return f"{name} AS MATERIALIZED ({query})"


def total(parts: Sequence[str]) -> str:
    while len(parts) > LONGEST_SUM:
        parts = [f"({' + '.join(parts[at : at + LONGEST_SUM])})" for at in range(0, len(parts), LONGEST_SUM)]
    return " + ".join(parts) or "0"


def too_wide(columns: int, dialect: Dialect) -> InputError:
    return InputError(
        f"The model needs {columns:,} columns at once, and {dialect.title} allows {dialect.most_columns:,}. "
        "Export it with --dialect duckdb, or as .py."
    )
