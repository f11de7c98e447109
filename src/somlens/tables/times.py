"""Finding the columns that hold dates and times, in whatever form, and making time stamps of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somlens.arrays import Array, Vector
from somlens.errors import InputError
from somlens.tables.cells import Kind, is_clock, is_date, kind_of
from somlens.tables.clocks import unfold_repeated_hour, zoned
from somlens.tables.dates import Dates, calendar_days, read_clocks, read_dates
from somlens.tables.draft import Column, Draft, is_numeric, is_text, is_time, spread, to_array
from somlens.tables.names import fold, split_brackets
from somlens.tables.vocabulary import TIME, UNNAMED, named, names_id, names_time

_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SERIAL_DAYS = (25_569, 60_000)  # 1970 to 2064, as spreadsheets count
_EPOCH_SECONDS = (6e8, 3e9)
_CALENDAR = [
    ("year", "yyyy", "yy"),
    ("month", "mm", "mo"),
    ("day", "dd", "dy"),
    ("hour", "hh", "hr"),
    ("minute", "mn"),
    ("second",),
]


def read_times(draft: Draft) -> None:
    """Turn the columns of dates into time stamps, each with its time of day if that is in the next column."""
    for name, column in list(draft.columns.items()):
        if is_numeric(column) and names_time(name) and (times := _from_numbers(name, column, draft)) is not None:
            draft.columns[name] = pa.array(times)
    dated = {}
    for name, column in draft.texts().items():
        if _holds_dates(name, column):
            if (stamps := _from_iso(column)) is None:
                dated[name] = read_dates(column)
            else:
                draft.columns[name] = stamps
    for name in [name for name, column in draft.columns.items() if name in dated or is_time(column)]:
        if name in draft.columns and (dates := _with_clock(name, dated.get(name), draft)):
            dated[name] = dates
    _settle(dated, draft)
    if not any(map(is_time, draft.columns.values())):
        _from_calendar_columns(draft)


def unfold_clock_changes(draft: Draft) -> None:
    for name, column in draft.columns.items():
        if is_time(column) and not column.type.tz and (times := unfold_repeated_hour(to_array(column))) is not None:
            draft.columns[name] = pa.array(times)
            draft.note(
                "The clock goes back in {columns}: both passes through that hour were fitted into it, in order.", name
            )


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    cells = [cell for cell in cells if kind_of(cell) is not Kind.STATUS]
    return sum(map(test, cells)) > 0.7 * len(cells)


def _holds_dates(name: str, column: Column) -> bool:
    sample = spread(column, 30)
    if not _mostly(is_date, sample) or _mostly(is_clock, sample):
        return False
    # The fertiliser grade 10-20-10 and the batch 24-03-11 only look like dates.
    is_short = all(len(cell) <= 8 and "/" not in cell and not any(map(str.isalpha, cell)) for cell in sample)
    return not is_short or named(name, TIME) or (len(set(sample)) > 10 and not names_id(name))


def _from_iso(column: Column) -> Column | None:
    try:
        return column.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def _from_numbers(name: str, column: Column, draft: Draft) -> Array | None:
    values = to_array(column).astype(float)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not low > _SERIAL_DAYS[0] or (draft.units.get(name, "d") not in ("d", "days") and low < _EPOCH_SECONDS[0]):
        return None
    times, form = None, "dates written as digits"
    for digits in (8, 10, 12, 14):
        if low / 10 ** (digits - 4) >= 1950 and high / 10 ** (digits - 4) < 2100:
            whole = np.nan_to_num(values).astype(np.int64) * 10 ** (14 - digits)
            month, day, hour, minute, second = (whole // 10**power % 100 for power in (8, 6, 4, 2, 0))
            times = calendar_days(whole // 10**10, month, day) + _seconds((hour * 60 + minute) * 60 + second)
    for scale in (1, 1e3, 1e6, 1e9):
        if times is None and _EPOCH_SECONDS[0] < low / scale and high / scale < _EPOCH_SECONDS[1]:
            times, form = np.datetime64(0, "us") + _seconds(values / scale), "Unix times, in UTC"
    # Whole numbers under "Time" may as well count seconds.
    if high < _SERIAL_DAYS[1] and (fold(name) != "time" or np.nanmax(values % 1) > 0):
        times, form = (
            np.datetime64("1899-12-30", "us") + _seconds(_nearest_second(values * 86_400)),
            "a spreadsheet's day numbers",
        )
    if times is None or np.isnat(times).sum() > np.isnan(values).sum():
        return None
    draft.note(f"The numbers in {{columns}} were read as {form}.", name)
    return times


def _nearest_second(seconds: Vector) -> Vector:
    """Day numbers are saved with too few decimals to hit the second, unless they truly step by less."""
    rounded = np.round(seconds)
    return rounded if len(np.unique(rounded)) == len(np.unique(seconds)) else seconds


def _seconds(seconds: Vector) -> Array:
    return np.round(seconds * 1e3).astype("timedelta64[ms]").astype("timedelta64[us]")


def _with_clock(name: str, dates: Dates | None, draft: Draft) -> Dates | None:
    """The dates with their times of day added, if they have none and a column beside them does."""
    names = list(draft.columns)
    at = names.index(name)
    beside = [*names[at + 1 : at + 2], *names[max(0, at - 1) : at], *filter(names_time, names)]
    clock = next((other for other in beside if other != name and _holds_clocks(other, draft.columns[other])), None)
    if clock is None or (dates is None and draft.columns[name].type.tz):
        return dates
    readings = dates.readings if dates else {"ymd": to_array(draft.columns[name])}
    days = next(iter(readings.values()))
    if (days > days.astype("datetime64[D]")).any():
        return dates
    column = draft.columns.pop(clock)
    if is_text(column):
        clocks, offsets = read_clocks(column)
    else:
        clocks, offsets = _seconds(_clock_seconds(column)), np.full(len(column), np.nan)
    draft.say(f'The times of day in "{clock}" were added to the dates in "{name}".')
    # On a log sheet, the date is written only where it changes.
    above = np.maximum.accumulate(np.where(to_array(draft.columns[name].is_valid()), np.arange(len(days)), 0))
    joined = {order: times[above] + clocks for order, times in readings.items()}
    return replace(dates, readings=joined, offsets=offsets) if dates else Dates(joined, offsets)


def _clock_seconds(column: Column) -> Vector | None:
    """Numbers as times of day: shares of a day, or digits such as 1430 and 143000."""
    values = to_array(column).astype(float)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low >= 0 and 0 < high < 1:
        return _nearest_second(values * 86_400)
    digits = values * 100 if high <= 2400 else values
    minute, second = digits // 100 % 100, digits % 100
    if not (low >= 0 and 100 <= high <= 240_000) or ((values % 1 > 0) | (minute >= 60) | (second >= 60)).any():
        return None
    return (digits // 10_000 * 60 + minute) * 60 + second


def _holds_clocks(name: str, column: Column) -> bool:
    if not (
        names_time(name) or UNNAMED.fullmatch(name) or fold(split_brackets(name)[0]) in ("hour", "hh:mm", "hh:mm:ss")
    ):
        return False
    if is_text(column):
        return _mostly(is_clock, spread(column, 30))
    return is_numeric(column) and names_time(name) and _clock_seconds(column) is not None


def _settle(dated: dict[str, Dates], draft: Draft) -> None:
    """Choose each column's order of day and month: its own, the user's, or that of the file's other dates."""
    given = draft.options.date_order
    orders = {name: dates.likeliest_order() for name, dates in dated.items()}
    shared = next((order for name, order in orders.items() if order and len(dated[name].readings) < 3), None)
    has_time = any(orders.values()) or any(map(is_time, draft.columns.values()))
    for name, dates in dated.items():
        column = draft.columns[name]
        order = given or orders[name] or (shared if shared in dates.readings else None)
        if order is None and has_time and pc.count_distinct(column).as_py() == 1:
            continue
        if dates.torn and not given:
            raise InputError(
                f'{draft.source} has dates both day first and month first in "{name}". Write them one way, or give '
                "--date-order to leave the others without a time."
            )
        if dates.swapped:
            draft.note("A spreadsheet had swapped day and month in some dates in {columns}; they were put back.", name)
        if order not in dates.readings:
            raise _unclear(name, column, dates, given, draft.source)
        times = dates.readings[order]
        if len(dates.readings) < 3 or not dates.is_settled:
            draft.found["date_order"] = order
        if not given and not dates.is_settled:
            draft.note(f"Dates in {{columns}} were read {_ORDER_WORDS[order]}; --date-order sets another order.", name)
        if is_text(column):
            unread = column.filter(pa.array(np.isnat(times))).drop_null()
            if len(unread) > len(column) / 2:
                continue
            if len(unread):
                notice = "Read {cells} with no valid date and time, such as {examples}, as missing in {columns}."
                draft.note(notice, name, len(unread), unread[:3].to_pylist())
        draft.columns[name] = pa.array(times) if np.isnan(dates.offsets).all() else zoned(times, dates.offsets)


def _unclear(name: str, column: Column, dates: Dates, given: str | None, source: str) -> InputError:
    if given:
        return InputError(
            f'{source} has dates in "{name}" that do not fit --date-order {given}. Try {next(iter(dates.readings))}.'
        )
    return InputError(
        f'{source} has dates such as "{column.drop_null()[-1]}" in "{name}", which could be day first or month first. '
        "Say which with --date-order dmy or --date-order mdy."
    )


def _from_calendar_columns(draft: Draft) -> None:
    whole = [
        name for name, column in draft.columns.items() if pa.types.is_integer(column.type) and not column.null_count
    ]
    numeric = {"minute" if name == "mm" and "MM" in whole else fold(name): name for name in whole}
    names = [next((numeric[word] for word in words if word in numeric), None) for words in _CALENDAR]
    if None in names[:3] or "time" in map(fold, draft.columns):
        return
    year, month, day, hour, minute, second = (
        to_array(draft.columns[name]).astype(np.int64) if name else np.zeros(draft.height, dtype=np.int64)
        for name in names
    )
    times = calendar_days(year, month, day) + _seconds((hour * 60 + minute) * 60 + second)
    if not np.isnat(times).any():
        draft.columns["time"] = pa.array(times)
        for name in filter(None, names):
            draft.note('A column "time" was made from {columns}.', name)
