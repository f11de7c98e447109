"""Tables whose columns are set apart by spaces, which also occur in prose, names, labels and empty cells."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from somlens.errors import InputError
from somlens.tables.cells import is_value
from somlens.tables.delimited import split
from somlens.tables.runs import runs

_SAMPLE = 1000


def aligned_rows(lines: list[str], source: str) -> list[list[str]]:
    """Cut at the spaces if that gives even rows, and otherwise where all the rows have a gap."""
    rows = [next(split([line], " "), []) for line in lines]
    data = [at for at, row in enumerate(rows[:_SAMPLE]) if _holds_values(row)]
    if not data:
        return rows
    widths = Counter(len(rows[at]) for at in data)
    width = max(widths, key=lambda width: width * widths[width])
    first = next(at for at in data if len(rows[at]) == width)
    last = next(at for at in reversed(range(len(rows))) if len(rows[at]) == width)
    while first - 1 in data and not re.search(r"[:=] ", lines[first - 1]):
        first -= 1
    uneven = [at for at in range(first, len(rows)) if len(rows[at]) != width and _holds_values(rows[at])]
    if uneven:
        body = lines[first : max(last, uneven[-1]) + 1]
        if spans := _spans(body, width):
            width = len(spans)
            rows[first : first + len(body)] = [[line[start:end].strip() for start, end in spans] for line in body]
        elif uneven[0] < last:
            raise InputError(
                f"{source}, line {uneven[0] + 1:,}, has {len(rows[uneven[0]])} values where other lines have {width}, "
                "and spaces do not show which is which. Export it with commas or tabs."
            )
    return [_heading(line, width) for line in lines[:first]] + rows[first:]


def _holds_values(row: list[str]) -> bool:
    return len(row) > 1 and 2 * sum(map(is_value, row[:9])) >= len(row[:9]) and not row[0].endswith(":")


def _spans(lines: list[str], width: int) -> list[tuple[int, int | None]]:
    """The columns of a fixed-width table, or nothing if the lines are not one."""
    inked = np.zeros(max(map(len, lines)), dtype=bool)
    for line in lines:
        inked[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), dtype=np.uint32) > ord(" ")
    starts = [int(start) for start in runs(inked)[0] if inked[start]]
    spans = list(pairwise([*starts, None]))
    crowded = any(sum(map(is_value, line[start:end].split())) > 1 for line in lines[:_SAMPLE] for start, end in spans)
    return [] if crowded or len(spans) < width / 2 else spans  # type: ignore[return-value]


def _heading(line: str, width: int) -> list[str]:
    """A line above the data as a cell to each column, or as one cell if it does not divide so."""
    text = line.strip().lstrip("#%").strip()
    words = next(split([text], " "), [])
    with_units = re.split(r"\s+(?![\s(\[])", text)
    ways = [re.split(r"\s{2,}|\t", text), with_units, words]
    # One name fewer is a header too: over R's row names, or over a date and its time.
    return next((way for count in (width, width - 1) for way in ways if len(way) == count), [text])
