"""Making one name and one unit for each column out of the rows above the data."""

import re
import unicodedata
from collections import Counter
from itertools import accumulate

from somlens.tables.cells import Kind, is_clock, is_date, kind_of
from somlens.tables.draft import Draft, counted
from somlens.tables.layout import Layout, unit_share
from somlens.tables.names import fold, split_brackets
from somlens.tables.vocabulary import NO_UNIT, UNIT, is_unit, named, names_id, names_time

_AFTER_COMMA = re.compile(r", ([^,()]+?)(?: \(.*\))?$")


def name_columns(rows: list[list[str]], layout: Layout, draft: Draft) -> list[str]:
    """The name of each column, "column 3" for one that has none. Units and notices go to the draft."""
    data = [row for row in rows[layout.start :] if any(row)]
    width = Counter(map(len, data)).most_common(1)[0][0] if data else 0
    if layout.names is None:
        draft.say('There is no header row, so the columns are "column 1" onward; --header-row names the row if it has.')
        _say_skipped(rows, range(layout.start), draft)
        return [f"column {at + 1}" for at in range(width)]
    if _has_one_name_for_date_and_time(rows[layout.names], data, width):
        rows = [
            *rows[: layout.names],
            *([row[0], "", *row[1:]] if row else row for row in rows[layout.names : layout.start]),
        ]
    shift = _starts_with_row_names(rows[layout.names], data, width)
    if shift:
        draft.say("The header is one name short, so the first column was taken to have none.")
    elif _has_split_decimals(rows[layout.names], data, draft):
        width = 0  # the surplus cells are then refused
    width = max(width, len(rows[layout.names]))
    block = {at: ([""] * shift + rows[at] + [""] * width)[:width] for at in _header_block(rows, layout.names, layout)}
    others = [at for at in block if at != layout.names]
    unit_row = max(others, key=lambda at: unit_share(block[at]), default=-1)
    units = block.pop(unit_row) if unit_row >= 0 and unit_share(block[unit_row]) >= 0.4 else [""] * width
    names = _completed(block, layout.names)
    names = [name or cell * names_time(cell) for name, cell in zip(names, units, strict=True)]
    names[0] = names[0].lstrip("#").strip() if names[0].startswith("# ") and not names_id(names[0]) else names[0]
    names = _numbered([_tidy(name) or f"column {at + 1}" for at, name in enumerate(names)], draft)
    for name, cell in zip(names, units, strict=True):
        if unit := _unit(name, cell):
            draft.units[name] = unit
    if any(units):
        draft.say(f"Row {unit_row + 1} was read as the units.")
    _say_skipped(
        rows, [at for at in range(layout.start) if at != layout.names and (at != unit_row or not any(units))], draft
    )
    return names


def _say_skipped(rows: list[list[str]], above: range | list[int], draft: Draft) -> None:
    if skipped := [at for at in above if any(rows[at])]:
        first = _tidy(next(filter(None, rows[skipped[0]])))[:40]
        draft.say(f'Skipped {counted(len(skipped), "row")} of titles or notes above the data, from "{first}".')


def _header_block(rows: list[list[str]], names: int, layout: Layout) -> list[int]:
    """The names and the rows around them that also speak of single columns."""
    top = names
    while top and names - top < 4 and any(rows[top - 1][1:]):
        top -= 1
    return [at for at in range(top, layout.start) if any(rows[at])]


def _has_one_name_for_date_and_time(header: list[str], data: list[list[str]], width: int) -> bool:
    """Between spaces, a time stamp falls into two cells."""
    first = data[0] if data else []
    return (
        len(header) + 1 == width == len(first)
        and is_date(first[0])
        and is_clock(first[1])
        and not any(map(names_time, header[1:2]))
    )


def _starts_with_row_names(header: list[str], data: list[list[str]], width: int) -> bool:
    """R writes no name over its row names, so its header is one short."""
    if len(header) != width - 1 or not all(row[-1] for row in data[:1]) or len(data[0]) != width:
        return False
    if kind_of(data[0][0]) is Kind.TIME:
        return not names_time(header[0])
    labels = [row[0] for row in data]
    whole = all(label.isdigit() or kind_of(label) is Kind.TEXT for label in labels)
    return whole and len(set(labels)) == len(labels) and any(row[-1] for row in data)


def _has_split_decimals(header: list[str], data: list[list[str]], draft: Draft) -> bool:
    """Unquoted decimal commas between commas make more cells than names, none with a point. They cannot be placed."""
    cells = (cell for row in data for cell in row if kind_of(cell) is Kind.NUMBER)
    surplus = any(any(row[len(header) :]) and len(row) <= 2 * len(header) for row in data)
    return draft.separator == "," and surplus and not any("." in cell for cell in cells)


def _completed(block: dict[int, list[str]], names_row: int) -> list[str]:
    """Where names are blank or repeated, the other header rows tell them apart: "Dryer" over "Temp"."""
    names = block[names_row]
    counts = Counter(names)
    # A cell merged across columns is stored in the first of them.
    spread = {at: list(accumulate(row, lambda left, cell: cell or left)) for at, row in block.items()}

    def whole_name(column: int) -> str:
        lowest = max((at for at, row in block.items() if row[column]), default=-1)
        parts = [spread[at][column] for at in block if at <= lowest]
        return " ".join(dict.fromkeys(filter(None, parts)))

    return [name if name and counts[name] == 1 else whole_name(at) for at, name in enumerate(names)]


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("\0", "").split())


def _numbered(names: list[str], draft: Draft) -> list[str]:
    seen: Counter[str] = Counter()
    taken = set(names)
    unique = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} #{seen[name]}" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
        if seen[name] > 1:
            draft.note("Several columns have the same name, so the later ones are {columns}.", unique[-1])
    return unique


def _unit(name: str, cell: str) -> str:
    """From the row of units, or else from the end of the name: "Temp [°C]" or "Temp, °C"."""
    cell = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()") else cell
    if cell and fold(cell) not in NO_UNIT and cell != name and not named(cell, UNIT):
        return _tidy(cell)
    if (found := _AFTER_COMMA.search(name)) and is_unit(found[1]):
        return found[1]
    inside = split_brackets(name)[1]
    is_label = inside.isdigit() or len(inside) > 15 or fold(inside) in NO_UNIT
    return inside if not is_label and (name.endswith("]") or is_unit(inside)) else ""
