"""From text or a sheet to named columns. Arrow reads the body; clean numbers come out typed, and the rest as text."""

import csv
import io
import re
from collections.abc import Iterable
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from somlens.errors import InputError
from somlens.tables import limits
from somlens.tables.aligned import aligned_rows
from somlens.tables.cells import decimal_mark, is_two_faced, is_value
from somlens.tables.delimited import find_separator, head_of, lines_of, split, to_utf8
from somlens.tables.draft import Column, Draft, counted, is_numeric, is_text
from somlens.tables.headers import name_columns
from somlens.tables.layout import Layout, find_layout
from somlens.tables.rows import drop_other_rows
from somlens.tables.vocabulary import names_id

_HEAD_ROWS = 1000
_BLANK = " \t\r\n\0\x1a\xa0\ufeff\u200b\u202f\u3000"
_BARE = re.compile(r"[-+.,\deE]*|NaN|nan|NA")


def split_text(data: bytes, draft: Draft) -> None:
    data = to_utf8(data, draft)
    lines = head_of(lines_of(data), draft.source)
    separator = draft.separator = draft.options.delimiter or find_separator(lines)
    try:
        if separator == " ":
            rows = aligned_rows(list(lines_of(data)), draft.source)
            draft.decimal = _head_decimal(rows[:_HEAD_ROWS]) or draft.decimal
            return split_rows(rows, draft)
        head = _stripped(split(lines, separator))
        if _is_wrapped(head):
            return split_rows(list(split(lines_of(data), separator)), draft)
        layout, names = _header(head, draft)
        draft.decimal = _head_decimal(head[layout.start :]) or draft.decimal
        reader = split(lines, separator)
        list(islice(reader, layout.start))
        body = pa.py_buffer(data)[len("".join(lines[: reader.line_num]).encode()) :]  # type: ignore[attr-defined]
        table = None
        if not re.search(rf'{re.escape(separator)} +"', "".join(lines)):  # Arrow would keep such quotes
            table = _read_even(body, separator, b'"' in data, names, head[layout.start :], draft)
        if table is None:
            rest = islice(split(lines_of(data), separator), layout.start, None)
            table = _read_uneven(rest, names, head, layout, draft)
    except csv.Error as error:
        raise _open_quote(draft.source) from error
    return _finish(table, head, layout, draft)


def split_rows(rows: list[list[str]], draft: Draft) -> None:
    head = _stripped(rows[: max(60, min(_HEAD_ROWS, 50_000 // max([1, *map(len, rows[:60])])))])
    if _is_wrapped(head):
        return split_text("\n".join(row[0] if row else "" for row in rows).encode(), draft)
    layout, names = _header(head, draft)
    return _finish(_read_uneven(rows[layout.start :], names, head, layout, draft), head, layout, draft)


def _stripped(rows: Iterable[list[str]]) -> list[list[str]]:
    return [[cell.strip(_BLANK) for cell in row] for row in rows]


def _is_wrapped(head: list[list[str]]) -> bool:
    """Opened with the wrong separator and saved again, a CSV file has each whole line in one cell."""
    rows = [row for row in head if any(row)]
    return len(rows) > 1 and all(not any(row[1:]) and re.search("[,;\t]", row[0]) for row in rows)


def _header(head: list[list[str]], draft: Draft) -> tuple[Layout, list[str]]:
    limits.check_shape(1, max(map(len, head), default=0), draft.source)
    layout = find_layout(head, draft.options.header_row, draft.source)
    return layout, name_columns(head, layout, draft)


def _head_decimal(rows: list[list[str]]) -> str | None:
    return decimal_mark(cell.strip() for row in rows[:: 1 + len(rows) // 100] for cell in row[:100])


def _read_even(
    body: pa.Buffer, separator: str, quoted: bool, names: list[str], sample: list[list[str]], draft: Draft
) -> pa.Table | None:
    """The table, unless some row has more or fewer cells than there are names."""
    few = [row for row in sample[:: 1 + len(sample) // 20] if len(row) == len(names)]
    as_text = [name for at, name in enumerate(names) if _needs_care(name, [row[at] for row in few], draft)]
    try:
        return arrow_csv.read_csv(
            body,
            arrow_csv.ReadOptions(column_names=names, block_size=max(1 << 20, 4096 * len(names))),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(as_text, pa.string()),
                null_values=["", "NA", "NaN", "nan"],
                decimal_point=draft.decimal or ".",
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _needs_care(name: str, cells: list[str], draft: Draft) -> bool:
    """Whether Arrow's own reading of a column could lose something: the zeros of "007", a zone, a thousands mark."""
    if not all(map(_BARE.fullmatch, cells)) or names_id(name):
        return True
    return draft.decimal is None and any(map(is_two_faced, cells))


def _read_uneven(
    rows: Iterable[list[str]], names: list[str], head: list[list[str]], layout: Layout, draft: Draft
) -> pa.Table:
    """Bring every row to the width of the names, and then read them as usual."""
    width = len(names)
    text = io.StringIO()
    writer = csv.writer(text)
    short, overfull, last = [], [], 0
    for number, row in enumerate(rows, layout.start + 1):
        if len(row) > width and "".join(row[width:]).strip(_BLANK):
            overfull.append((number, row))
        elif len(row) >= width or _has_values(row, layout):
            last = number
            short += [number] * (len(row) < width)
        if 0 < len(row) < width and "\n" in row[-1] and draft.separator:
            raise _open_quote(draft.source)
        writer.writerow(row if len(row) == width else islice(chain(row, [""] * width), width))
        limits.check_shape(number, width, draft.source)
    if misplaced := [(number, row) for number, row in overfull if number < last or _has_values(row, layout)]:
        number, row = misplaced[0]
        raise InputError(
            f"{draft.source}, row {number:,}, has {len(row)} cells under {width} names. Put quotes around text that "
            "holds the separator, or set --separator or --header-row."
        )
    data = text.getvalue().encode()
    table = _read_even(pa.py_buffer(data), ",", True, names, head[layout.start :], draft) if data else None
    if table is None:
        raise _open_quote(draft.source) if data else no_rows(draft.source)
    if short == [last] and last > layout.start + 2:
        draft.say(f"Row {last:,}, the last, is cut short and was left out.")
        return table.slice(0, last - layout.start - 1)
    if short:
        draft.say(f"The cells lacking at the end of {counted(len(short), 'row')}, from row {short[0]:,}, are missing.")
    return table


def _has_values(row: list[str], layout: Layout) -> bool:
    """Whether a row begins as the data do, unlike a line of prose."""
    return any(is_value(row[at].strip()) for at in layout.valued[:1] if at < len(row)) and not row[0].endswith(":")


def _finish(table: pa.Table, head: list[list[str]], layout: Layout, draft: Draft) -> None:
    draft.columns = {name: tidy_cells(column) for name, column in zip(table.column_names, table.columns, strict=True)}
    # A quote that is never closed takes the following rows into its cell.
    swallowed = rf"\n([^\n]*{re.escape(draft.separator or '')}){{{min(table.num_columns - 1, 5)}}}[^\n]*\n"
    last = table.column(table.num_columns - 1)
    suspects = [last] if len(head) and is_text(last) and draft.separator and table.num_columns > 2 else []
    if any(pc.any(pc.match_substring_regex(column, swallowed)).as_py() for column in suspects):
        raise _open_quote(draft.source)
    drop_other_rows(draft, head, layout)


def tidy_cells(column: Column) -> Column:
    """Numbers as they are; anything else as text without outer spaces, and missing where that leaves nothing."""
    if is_numeric(column):
        return column
    if pa.types.is_null(column.type):
        return column.cast(pa.float64())
    text = pc.utf8_trim(column.cast(pa.string()), _BLANK)
    empty = pc.equal(text, "")
    return pc.if_else(empty, None, text) if pc.any(empty).as_py() else text


def no_rows(source: str) -> InputError:
    return InputError(f"{source} has column names but no rows of data. Export it again.")


def _open_quote(source: str) -> InputError:
    return InputError(f'{source} has a cell that opens with " and never closes. Close or remove that quote.')
