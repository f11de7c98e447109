"""A model as one Python file: its numbers, set into the code of `standalone.py`."""

from importlib.resources import files
from pprint import pformat
from typing import Any

import numpy as np

from somlens.export.core import Core, reach, spellings
from somlens.model.expression import Expression
from somlens.model.steps import Combination, Derived, Lag, Scatter, Step

PLACE = "MODEL: dict[str, Any] = {}"


def python_source(core: Core) -> str:
    code = files("somlens.export").joinpath("standalone.py").read_text(encoding="utf-8")
    about = "".join(f"# {line}\n" for line in core.about)
    numbers = pformat(_plain(core), width=120, compact=True, sort_dicts=False)
    return code.replace(PLACE, f"{about}{PLACE.removesuffix('{}')}\\\n{numbers}")


def _plain(core: Core) -> dict[str, Any]:
    encoder, equations = core.encoder, core.equations
    return {
        "numbers": [given.name for given in encoder.inputs if not given.levels],
        "categories": [
            (term, given.name, spellings(level, given.levels))
            for given in encoder.inputs
            for term, level in zip(given.terms, given.levels, strict=False)
        ],
        "time": encoder.time,
        "steps": [_step(step, core) for step in encoder.steps],
        "map": list(zip(core.map_terms, core.map.weights[core.map.used].tolist(), strict=True)),
        "regimes": [_regime(core, regime) for regime in range(len(core.names))],
        "usual": int(core.map.usual),
        "floor": float(equations.floor),
        "ceiling": float(equations.ceiling),
        "blend": float(equations.blend),
        "classes": [label.item() if isinstance(label, np.generic) else label for label in core.target.classes],
        "chances": core.chance_columns,
        "threshold": float(core.target.threshold),
    }


def _regime(core: Core, regime: int) -> dict[str, Any]:
    return {
        "name": str(core.names[regime]),
        "centre": core.map.codebook[regime, core.map.used].tolist(),
        "equations": [
            (float(core.equations.intercept[regime, output]), list(map(tuple, core.parts(regime, output))))
            for output in core.outputs
        ],
    }


def _step(step: Step, core: Core) -> tuple[Any, ...]:
    match step:
        case Scatter():
            return (
                "scatter",
                list(core.encoder.input_terms),
                None if step.reference is None else step.reference.tolist(),
            )
        case Lag():
            return "lag", step.name, step.source, *reach(step.delay, step.window, bool(core.encoder.time))
        case Derived():
            return "formula", step.name, _formula(step.expression)
        case Combination():
            parts = zip(core.encoder.terms, step.weights.tolist(), step.fill.tolist(), strict=False)
            return "combination", step.name, float(step.offset), [part for part in parts if part[1]]


def _formula(expression: Expression) -> Any:
    return (expression.operation, *map(_formula, expression.operands)) if expression.operands else expression.value
