"""The encoder in spreadsheet formulas. A gap is an empty text."""

from somlens.arrays import Vector
from somlens.export.core import spellings
from somlens.export.sheets import Constants, Working
from somlens.model.encoder import Encoder, Input
from somlens.model.expression import Expression
from somlens.model.steps import FLAT, Combination, Derived, Scatter

UNCLEAR = "unclear"  # text with digits, which may be a number written another way

_OPERATIONS = {
    **{sign: f"{{0}}{sign}{{1}}" for sign in "+-*/"},
    "^": 'IF({1}=0,1,IF(AND({0}<0,{1}<>INT({1})),"",POWER({0},{1})))',
    **{"abs": "ABS({0})", "exp": "EXP({0})", "log": "LN({0})", "sqrt": "SQRT({0})"},
}


def read_inputs(working: Working, tables: Constants, encoder: Encoder, typed: list[str]) -> dict[str, str]:
    """Add a column for each input term, and return their cells by term."""
    formulas = [each for given, cell in zip(encoder.inputs, typed, strict=True) for each in _read(tables, given, cell)]
    return {term: working.add(term, formula) for term, formula in zip(encoder.input_terms, formulas, strict=True)}


def add_steps(working: Working, tables: Constants, encoder: Encoder, inputs: dict[str, str]) -> dict[str, str]:
    terms = dict(inputs)
    for step in encoder.steps:
        match step:
            case Scatter():
                terms |= _corrected(working, tables, {term: terms[term] for term in inputs}, step.reference)
            case Derived():
                terms[step.name] = _formula(working, step.name, step.expression, terms)
            case Combination():
                terms[step.name] = working.add(step.name, _combined(working, tables, step, terms))
    return terms


def _read(tables: Constants, given: Input, cell: str) -> list[str]:
    if not given.levels:
        has_digit = f"SUMPRODUCT(--ISNUMBER(FIND({{0,1,2,3,4,5,6,7,8,9}},{cell})))"
        return [f'IF(OR(ISNUMBER({cell}),ISLOGICAL({cell})),{cell}*1,IF({has_digit},"{UNCLEAR}",""))']
    tables.heading(given.name, "is 1 where the cell holds")
    choices = [tables.row(term, spellings(given.levels[at], given.levels)) for at, term in enumerate(given.terms)]
    return [f'IFERROR(IF({cell}="","",SUMPRODUCT(--EXACT({cell},{choice}))),"")' for choice in choices]


def _formula(working: Working, name: str, expression: Expression, terms: dict[str, str]) -> str:
    if expression.operation == "column":
        return terms[str(expression.value)]
    if expression.operation == "number":
        return working.add("constant", repr(expression.value).upper())
    operands = [_formula(working, "part of a formula", operand, terms) for operand in expression.operands]
    result = _OPERATIONS[expression.operation].format(*operands)
    return working.add(name, f'IF(COUNT({",".join(operands)})={len(operands)},IFERROR({result},""),"")')


def _combined(working: Working, tables: Constants, step: Combination, terms: dict[str, str]) -> str:
    leading = list(terms)[: len(step.weights)]
    tables.heading(step.name, *leading)
    offset = tables.row("offset", [step.offset])
    if not leading:
        return offset
    weights, fill = tables.row("weight", step.weights), tables.row("value for a gap", step.fill)
    values = working.span([terms[term] for term in leading])
    return f"{{{offset}+SUM({weights}*IF(ISNUMBER({values}),{values},{fill}))}}"


def _corrected(working: Working, tables: Constants, terms: dict[str, str], reference: Vector | None) -> dict[str, str]:
    spectrum = working.span(list(terms.values()))
    level = working.add("mean", f"IFERROR(AVERAGE({spectrum}),0)")
    gain = spread = working.add("spread", f"IFERROR(STDEV({spectrum}),0)")
    base = "0"
    if reference is not None:
        tables.heading("Scatter correction", *terms)
        ideal = tables.row("reference spectrum", reference)
        base = working.add("reference mean", f"SUMPRODUCT(ISNUMBER({spectrum})*{ideal})/MAX(COUNT({spectrum}),1)")
        gain = working.add("slope", f"IFERROR(SLOPE({spectrum},{ideal}),0)")
    gain = working.add("gain", f"IF(OR({spread}<={FLAT:G}*ABS({level}),{gain}=0),1,{gain})")
    return {
        term: working.add(f"{term}, corrected", f'IF(ISNUMBER({cell}),({cell}-{level})/{gain}+{base},"")')
        for term, cell in terms.items()
    }
