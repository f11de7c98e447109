"""How much a file may hold, so that one that is too large is refused before it fills the memory."""

from somlens.errors import InputError

MOST_BYTES = 2 * 1024**3
MOST_COLUMNS = 20_000
MOST_WORKBOOK_BYTES = 1024**3
MOST_SHEET_CELLS = 50_000_000


def check_bytes(size: int, subject: str, most: int | None = None) -> None:
    """`subject` runs on into the size: "plant.zip unpacks to"."""
    most = most or MOST_BYTES
    if size > most:
        raise InputError(
            f"{subject} more than {most / 1024**3:g} GB, the most that is read whole. "
            "Export fewer columns, a shorter period or a longer time step."
        )


def check_shape(rows: int, columns: int, source: str) -> None:
    """Refuse a table that is too wide, or that would take more than the largest file does."""
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep fewer, with one sample or time to a row."
        )
    check_bytes(8 * rows * columns, f"{source}, as {rows:,} rows of {columns:,} columns, takes")
