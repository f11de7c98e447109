"""Leaving out the rows below the header that are not data: empty ones, repeated headers, totals and footers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somlens.arrays import Mask
from somlens.errors import InputError
from somlens.tables.cells import Kind, kind_of, read_number
from somlens.tables.draft import Draft, counted, holds, is_numeric, to_array
from somlens.tables.layout import Layout
from somlens.tables.names import fold
from somlens.tables.vocabulary import SUMMARY

_LOOKED_AT = 60
_LONGEST_FOOTER = 100


def drop_other_rows(draft: Draft, head: list[list[str]], layout: Layout) -> None:
    """The draft's rows are those of the file from `layout.start` on."""
    empty = _empty_rows(draft)
    repeats = _repeated_headers(draft, head, layout)
    summaries = _summaries(draft, layout)
    end = _end_of_data(draft, layout, empty, repeats | summaries)
    below = np.arange(draft.height) >= end
    kept = np.flatnonzero(~(empty | repeats | summaries | below))
    if len(kept) > 3 and _is_sum(draft, kept):
        summaries[kept[-1]] = True
    inside = (np.arange(draft.height) > kept[0]) & (np.arange(draft.height) < kept[-1]) if len(kept) else False
    for rows, what in [
        (empty & inside, "with nothing in"),
        (repeats, "where the header is repeated"),
        (summaries, "of totals, statistics or limits"),
        (below & ~empty & ~summaries & ~repeats, "of notes or other tables below the data"),
    ]:
        if rows.any():
            draft.say(f"Left out {counted(rows.sum(), 'row')} {what}, from row {layout.start + rows.argmax() + 1:,}.")
    draft.keep_rows(~(empty | repeats | summaries | below))


def _empty_rows(draft: Draft) -> Mask:
    empty = np.ones(draft.height, dtype=bool)
    for column in sorted(draft.columns.values(), key=lambda column: column.null_count):
        empty &= to_array(column.is_null())
        if not empty.any():
            break
    return empty


def _cells(draft: Draft, row: int) -> list[str]:
    cells = [column[row].as_py() for column in list(draft.columns.values())[:_LOOKED_AT]]
    return ["" if cell is None else str(cell) for cell in cells]


def _repeated_headers(draft: Draft, head: list[list[str]], layout: Layout) -> Mask:
    """Exports joined end to end, or printed in pages, have their titles and header again further down."""
    repeats = np.zeros(draft.height, dtype=bool)
    above = {tuple(filter(None, row[:_LOOKED_AT])) for row in head[: layout.start]} - {()}
    columns = list(draft.columns.values())
    worded = [columns[at] for at in [0, *layout.valued[:2]] if at < len(columns) and not is_numeric(columns[at])]
    if layout.names is None or not layout.valued or all(is_numeric(columns[at]) for at in layout.valued[:1]):
        return repeats
    names = tuple(filter(None, head[layout.names][:_LOOKED_AT]))
    words = pa.array({cell for row in above for cell in row if kind_of(cell) is Kind.TEXT}, pa.string())
    for row in np.flatnonzero(np.any([holds(pc.is_in(column, words)) for column in worded], axis=0))[:10_000]:
        cells = tuple(filter(None, _cells(draft, row)))
        repeats[row] = cells in above
        if not repeats[row] and len(set(cells) & set(names)) > max(1, len(names) / 2) and draft.height - row > 12:
            raise InputError(
                f"{draft.source} starts again at row {layout.start + row + 1:,} with other columns, or the same in "
                "another order. Save each table as a file of its own."
            )
    return repeats


def _summaries(draft: Draft, layout: Layout) -> Mask:
    """Rows labelled "Total" or "Max" among times, numbers or ids. Among repeated labels, only rare ones at the end."""
    found = np.zeros(draft.height, dtype=bool)
    for at, column in enumerate(list(draft.columns.values())[:3]):
        if is_numeric(column) or not layout.valued:
            continue
        labelled = holds(pc.match_substring_regex(column, f"^(?:{SUMMARY.pattern})$", ignore_case=True))
        if not labelled.any():
            continue
        others = column.filter(pa.array(~labelled)).drop_null()
        if (at == 0 and at in layout.valued) or pc.count_distinct(others).as_py() > 0.9 * len(others):
            found |= labelled & _is_first_filled(draft, at)
        elif pc.count_distinct(column.filter(pa.array(labelled))).as_py() == labelled.sum():
            found |= labelled & _is_first_filled(draft, at) & (np.arange(draft.height) >= draft.height - 10)
    return found


def _is_first_filled(draft: Draft, at: int) -> Mask:
    return np.all([to_array(column.is_null()) for column in list(draft.columns.values())[:at]], axis=0)


def _end_of_data(draft: Draft, layout: Layout, empty: Mask, dropped: Mask) -> int:
    """The row after the last of the data."""
    if not layout.valued:
        return draft.height
    end = draft.height
    # Another table begins after a gap, with words over the numbers. A title alone may head more of the same.
    rows = np.flatnonzero(~empty)
    for place in np.flatnonzero(np.diff(rows) > 1)[:1000] + 1:
        if any(not dropped[row] and _is_new_header(_cells(draft, row), layout) for row in rows[place : place + 2]):
            end = int(rows[place])
            break
    for row in np.flatnonzero(~(empty | dropped)[:end])[::-1][:_LONGEST_FOOTER]:
        if not _is_note(_cells(draft, row), layout):
            break
        end = int(row)
    return end


def _is_new_header(cells: list[str], layout: Layout) -> bool:
    kinds = list(map(kind_of, cells))
    words = {cells[at] for at in layout.valued if at < len(cells) and kinds[at] is Kind.TEXT}
    is_setting = next(filter(None, cells)).endswith(":") if any(cells) else True
    return len(words) > 1 and Kind.NUMBER not in kinds and Kind.TIME not in kinds and not is_setting


def _is_note(cells: list[str], layout: Layout) -> bool:
    filled = [at for at, cell in enumerate(cells) if cell]
    if not filled:
        return False
    first = cells[filled[0]]
    if kind_of(first) is not Kind.TEXT:
        return len(filled) == 1 < len(layout.valued) and set(fold(first)) <= set("-*")
    values = sum(kind_of(cells[at]) is not Kind.TEXT for at in filled if at in layout.valued)
    if first.endswith((":", "=")) or first.startswith("# "):
        return True
    if filled[0] in layout.valued:
        return values <= min(1, len(layout.valued) - 2) or (not values and len(filled) == 1)
    # A sample that has no results yet is still a row.
    is_prose = len(first.split()) > 2 or ":" in first or not any(map(str.isdigit, first))
    return not values and len(filled) == 1 and is_prose


def _is_sum(draft: Draft, kept: Mask) -> bool:
    """Whether the last row, which has no label to say so, is the sum of those above."""
    cells = _cells(draft, kept[-1])
    columns = list(draft.columns.values())
    totals = {at: number.value for at, cell in enumerate(cells) if (number := read_number(cell, "."))}
    sums = [
        np.isclose(pc.sum(columns[at]).as_py(), 2 * total, rtol=1e-6, atol=0)
        for at, total in list(totals.items())[:5]
        if is_numeric(columns[at]) and total and pc.count(pc.if_else(pc.equal(columns[at], 0), None, 1)).as_py() > 4
    ]
    return len(sums) > 1 and all(sums)
