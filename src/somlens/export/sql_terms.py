"""The encoder in SQL: from a table's cells to the model's terms."""

from somlens.arrays import Vector
from somlens.export.core import TICKS, reach, spellings
from somlens.export.dialects import number, quoted, text
from somlens.export.stages import ROW, Stages, total
from somlens.model.encoder import Encoder, Input
from somlens.model.expression import Expression
from somlens.model.steps import FLAT, Combination, Derived, Lag, Scatter

# Databases stop with an error where NumPy gives a gap or rounds to zero.
_OPERATIONS = {
    "+": "{0} + {1}",
    "-": "{0} - {1}",
    "*": "{0} * {1}",
    "/": "{0} / NULLIF({1}, 0)",
    "^": """CASE WHEN {0} = 0 THEN CASE WHEN {1} > 0 THEN 0 WHEN {1} = 0 THEN 1 END
        WHEN {0} < 0 AND {1} <> FLOOR({1}) THEN NULL WHEN {1} * LN(ABS(NULLIF({0}, 0))) < -500 THEN 0
        WHEN {1} * LN(ABS(NULLIF({0}, 0))) < 709.78 THEN POWER({0}, {1}) END""",
    "abs": "ABS({0})",
    "exp": "CASE WHEN {0} < -500 THEN 0 WHEN {0} < 709.78 THEN EXP({0}) END",
    "log": "LN(CASE WHEN {0} > 0 THEN {0} END)",
    "sqrt": "SQRT(CASE WHEN {0} >= 0 THEN {0} END)",
}


def add_terms(stages: Stages, encoder: Encoder) -> dict[str, str]:
    """Add a column for each term, and return their names by term."""
    terms = {
        term: name for given in encoder.inputs for term, name in zip(given.terms, _read(stages, given), strict=True)
    }
    clock = None
    if encoder.time:
        clock = stages.read(
            "time", f"CAST(FLOOR(READ_SECONDS(given.{quoted(encoder.time)}) * {TICKS} + 0.5) AS BIGINT)"
        )
    for step in encoder.steps:
        match step:
            case Scatter():
                spectrum = [terms[term] for term in encoder.input_terms]
                terms.update(zip(encoder.input_terms, _corrected(stages, spectrum, step.reference), strict=True))
            case Lag():
                terms[step.name] = stages.add(step.name, _average(stages, step, terms[step.source], clock))
            case Derived():
                terms[step.name] = _formula(stages, step.name, step.expression, terms)
            case Combination():
                parts = zip(terms.values(), step.weights, step.fill, strict=False)
                products = [f"{number(weight)} * COALESCE({x}, {number(fill)})" for x, weight, fill in parts if weight]
                terms[step.name] = stages.add(step.name, total([as_float(number(step.offset)), *products]))
    return terms


def as_float(formula: str) -> str:
    return f"CAST({formula} AS DOUBLE PRECISION)"


def count_present(columns: list[str]) -> str:
    return total([f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END" for column in columns])


def _read(stages: Stages, given: Input) -> list[str]:
    cell = f"given.{quoted(given.name)}"
    if not given.levels:
        return [stages.read(given.name, f"READ_NUMBER({cell})")]
    label = f"READ_LABEL({cell})"
    choices = [", ".join(map(text, spellings(level, given.levels))) for level in given.levels]
    return [
        stages.read(term, as_float(f"CASE WHEN {label} IN ({choice}) THEN 1 WHEN {label} <> '' THEN 0 END"))
        for term, choice in zip(given.terms, choices, strict=True)
    ]


def _average(stages: Stages, lag: Lag, source: str, clock: str | None) -> str:
    near, far = reach(lag.delay, lag.window, timed=clock is not None)
    delayed, recent = (_mean(stages, source, clock, end, far) for end in (near, 0))
    return f"COALESCE({delayed}, {recent})" if near else recent


def _mean(stages: Stages, source: str, clock: str | None, near: int, far: int) -> str:
    if near > far:
        return "NULL"
    between = f"BETWEEN {far} PRECEDING AND {near} PRECEDING"
    if clock is None:
        return f"AVG({source}) OVER (ORDER BY {ROW} ROWS {between})"
    if stages.dialect.name == "tsql":  # its windows cannot be measured in time
        earlier = f"earlier.{clock} BETWEEN given.{clock} - {far} AND given.{clock} - {near}"
        return f"(SELECT AVG(earlier.{source}) FROM {{previous}} AS earlier WHERE {earlier})"
    return f"CASE WHEN {clock} IS NULL THEN NULL ELSE AVG({source}) OVER (ORDER BY {clock} RANGE {between}) END"


def _formula(stages: Stages, name: str, expression: Expression, terms: dict[str, str]) -> str:
    if expression.operation == "column":
        return terms[str(expression.value)]
    if isinstance(expression.value, float):
        return stages.read("constant", as_float(number(expression.value)))
    operands = [_formula(stages, "part", operand, terms) for operand in expression.operands]
    return stages.add(name, _OPERATIONS[expression.operation].format(*operands))


def _corrected(stages: Stages, spectrum: list[str], reference: Vector | None) -> list[str]:
    def over_present(parts: list[str]) -> str:
        return f"({total([f'COALESCE({part}, 0)' for part in parts])})"

    count = stages.add("channels", f"NULLIF({count_present(spectrum)}, 0)")
    level = stages.add("level", f"{over_present(spectrum)} / {count}")
    centred = [stages.add("centred", f"{x} - {level}") for x in spectrum]
    squares = over_present([f"{x} * {x}" for x in centred])
    gain = spread = stages.add("spread", f"SQRT({squares} / NULLIF({count} - 1, 0))")
    base = "0"
    if reference is not None:
        # 0 * x is a gap where x is one, which leaves that channel out of the sum.
        aligned = [f"0 * {x} + {number(value)}" for x, value in zip(centred, reference, strict=True)]
        base = stages.add("reference level", f"{over_present(aligned)} / {count}")
        products = over_present(
            [f"{x} * ({number(value)} - {base})" for x, value in zip(centred, reference, strict=True)]
        )
        power = over_present([f"POWER({value} - {base}, 2)" for value in aligned])
        gain = stages.add("slope", f"{products} / NULLIF({power}, 0)")
    gain = stages.add(
        "gain", f"CASE WHEN {spread} > {number(FLAT)} * ABS({level}) AND {gain} <> 0 THEN {gain} ELSE 1 END"
    )
    return [stages.add("corrected", f"{x} / {gain} + {base}") for x in centred]
