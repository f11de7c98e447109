"""A somlens model that needs nothing but Python.

From a program:  predict([{"input": 1.5, ...}, ...]) gives a dict per row, with "prediction" and "regime".
From a shell:    python THIS_FILE rows.csv > predictions.csv

None, NaN, infinity and status words such as "Bad Input" are gaps. A model with lags needs the earlier rows too.
"""

from __future__ import annotations

import csv
import math
import operator
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from math import inf, isnan, nan
from typing import Any

MODEL: dict[str, Any] = {}

OPERATIONS: dict[str, Any] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": math.pow,
    "abs": abs, "exp": math.exp, "log": math.log, "sqrt": math.sqrt,
}  # fmt: skip


def predict(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """For each row, its prediction, its regime (from 1) and that regime's name, and any class probabilities."""
    rows = list(rows)
    table = [read(row) for row in rows]
    times = [ticks(cell(row, MODEL["time"])) if MODEL["time"] else at for at, row in enumerate(rows)]
    for kind, *step in MODEL["steps"]:
        if kind == "lag":
            add_lag(table, times, *step)
        else:
            for terms in table:
                ROW_STEPS[kind](terms, *step)
    return [answer(terms) for terms in table]


def read(row: Mapping[str, Any]) -> dict[str, float]:
    terms = {name: number(cell(row, name), name) for name in MODEL["numbers"]}
    for term, name, spellings in MODEL["categories"]:
        value = cell(row, name)
        terms[term] = nan if is_gap(value) else float(str(value) in spellings)
    return terms


def cell(row: Mapping[str, Any], name: str) -> Any:
    if name not in row:
        raise ValueError(f'A row has no "{name}". Give None for a value that is missing.')
    return row[name]


def is_gap(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "NaT", "<NA>")


def number(value: Any, name: str) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError):
        if any(mark.isdigit() for mark in str(value)):
            raise ValueError(f'"{name}" must hold numbers, but has {value!r}.') from None
        return {"true": 1.0, "false": 0.0}.get(str(value).lower(), nan)
    return result if abs(result) < inf else nan


def ticks(value: Any) -> float:
    """Microseconds, from a number of seconds, a datetime or ISO 8601 text. A time with no zone counts as UTC."""
    if is_gap(value):
        return nan
    try:
        seconds = float(value)
    except (TypeError, ValueError):
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).replace("Z", "+00:00"))
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()  # noqa: UP017
    return round(seconds * 1e6, 0)


def add_lag(table: list[dict[str, float]], times: list[float], name: str, source: str, near: int, far: int) -> None:
    """The mean of the source from `far` to `near` microseconds back, or rows back if the model has no time."""
    known = sorted((times[at], terms[source]) for at, terms in enumerate(table) if not isnan(times[at] + terms[source]))
    moments, values = [moment for moment, _ in known], [value for _, value in known]
    for at, terms in enumerate(table):
        now = times[at]
        first = bisect_left(moments, now - far)
        # With no value that far back, as in the first rows, the window reaches up to the present.
        window = values[first : bisect_right(moments, now - near)] or values[first : bisect_right(moments, now)]
        terms[name] = mean(window) if window and not isnan(now) else nan


def add_formula(terms: dict[str, float], name: str, formula: Any) -> None:
    terms[name] = evaluate(formula, terms)


def evaluate(formula: Any, terms: dict[str, float]) -> float:
    """A formula is a term, a number or (operation, operands...). A step with no finite result gives a gap."""
    if not isinstance(formula, tuple):
        return terms[formula] if isinstance(formula, str) else float(formula)
    operands = [evaluate(operand, terms) for operand in formula[1:]]
    try:
        result: float = OPERATIONS[formula[0]](*operands)
    except (ArithmeticError, ValueError):
        return nan
    return result if all(map(math.isfinite, [result, *operands])) else nan


def add_combination(terms: dict[str, float], name: str, offset: float, parts: list[tuple[str, float, float]]) -> None:
    terms[name] = offset + math.fsum(weight * (fill if isnan(terms[t]) else terms[t]) for t, weight, fill in parts)


def correct_scatter(terms: dict[str, float], channels: list[str], reference: list[float] | None) -> None:
    """SNV, or with a reference spectrum MSC, on the channels present."""
    present = [at for at, channel in enumerate(channels) if not isnan(terms[channel])]
    level = mean([terms[channels[at]] for at in present])
    centred = {at: terms[channels[at]] - level for at in present}
    spread = math.sqrt(math.fsum(value * value for value in centred.values()) / max(len(present) - 1, 1))
    gain, base = spread, 0.0
    if reference is not None:
        base = mean([reference[at] for at in present])
        power = mean([(reference[at] - base) ** 2 for at in present])
        gain = mean([centred[at] * (reference[at] - base) for at in present]) / power if power else 0.0
    if spread <= 1e-12 * abs(level) or not gain:
        gain = 1.0
    terms.update({channels[at]: centred[at] / gain + base for at in present})


ROW_STEPS: dict[str, Any] = {"formula": add_formula, "combination": add_combination, "scatter": correct_scatter}


def answer(terms: dict[str, float]) -> dict[str, Any]:
    regimes = MODEL["regimes"]
    present = [(at, terms[term], weight) for at, (term, weight) in enumerate(MODEL["map"]) if not isnan(terms[term])]
    distances = [distance(present, regime["centre"]) for regime in regimes]
    nearest = distances.index(min(distances)) if present else MODEL["usual"]
    scores = [score(terms, *equation) for equation in regimes[nearest]["equations"]]
    if MODEL["blend"]:
        shares = softmax([each / (-2 * MODEL["blend"] ** 2) for each in distances])
        scores = [
            math.fsum(share * score(terms, *regimes[at]["equations"][output]) for at, share in enumerate(shares))
            for output in range(len(scores))
        ]
    result = {"prediction": scores[0], "regime": nearest + 1, "regime_name": regimes[nearest]["name"]}
    if classes := MODEL["classes"]:
        chances = softmax([0.0, *scores] if len(classes) == 2 else scores)
        chances = [min(max(chance, 1e-12), 1 - 1e-12) for chance in chances]
        best = int(chances[1] > MODEL["threshold"]) if len(classes) == 2 else chances.index(max(chances))
        result["prediction"] = classes[best]
        result.update({name: chances[at] for at, name in enumerate(MODEL["chances"])})
    return result


def distance(present: list[tuple[int, float, float]], centre: list[float]) -> float:
    total = 0.0
    for at, value, weight in present:
        gap = weight * (value - centre[at])
        total += gap * gap
    return total


def score(terms: dict[str, float], total: float, parts: list[tuple[str, float, float, float, float]]) -> float:
    for term, coefficient, fill, lower, upper in parts:
        total += coefficient * (fill if isnan(terms[term]) else min(max(terms[term], lower), upper))
    return float(min(max(total, MODEL["floor"]), MODEL["ceiling"]))


def softmax(scores: list[float]) -> list[float]:
    top = max(scores)
    odds = [math.exp(each - top) for each in scores]
    total = math.fsum(odds)
    return [each / total for each in odds]


def mean(values: list[float]) -> float:
    return math.fsum(values) / max(len(values), 1)


def main() -> None:
    """Read comma-separated UTF-8 rows from the file named, and print a line of results for each."""
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        with open(sys.argv[1], encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
            results = predict({name: text or None for name, text in row.items()} for row in csv.DictReader(file))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
        names = ["prediction", "regime", "regime_name", *MODEL["chances"]]
        csv.writer(out).writerows([names, *([defused(result[name]) for name in names] for result in results)])


def defused(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


if __name__ == "__main__":
    main()
