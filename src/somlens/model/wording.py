"""Numbers and terms as people read them."""

import math

from somlens.model.cells import label_of
from somlens.model.encoder import Encoder
from somlens.model.model import Target


def number(value: float, digits: int = 3) -> str:
    """`digits` significant digits, with no exponent for everyday sizes."""
    if not math.isfinite(value) or not 10**digits - 0.5 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:,.0f}"


def amount(value: float, unit: str, digits: int = 3) -> str:
    return f"{number(value, digits)} {unit}".rstrip()


def class_name(target: Target, at: int) -> str:
    """A label such as 1 says nothing without the target's name."""
    label = target.classes[at]
    return f'"{label}"' if isinstance(label, str) and not label.isdigit() else f"{target.name} = {label_of(label)}"


def category_terms(encoder: Encoder) -> dict[str, tuple[str, str]]:
    """The input and the level behind each term that stands for a category."""
    return {
        term: (given.name, level)
        for given in encoder.inputs
        if given.levels
        for term, level in zip(given.terms, given.levels, strict=True)
    }
