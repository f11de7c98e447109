"""The settings that only the classic method reads."""

from numbers import Integral, Real
from typing import Any

from somlens.errors import InputError
from somlens.regimes.problem import Settings
from somlens.som.neighbourhoods import NEIGHBOURHOODS

PENALTIES = ("lasso", "ridge", "elasticnet", None)


def l1_ratio(settings: Settings) -> float:
    return {"lasso": 1.0, "ridge": 0.0}.get(str(settings.penalty), float(settings.l1_ratio))


def check_classic(settings: Settings) -> None:
    def within(value: Any, kind: type, least: float, most: float = 1e9) -> bool:
        return isinstance(value, kind) and least <= value <= most  # type: ignore[operator]

    rules = {
        "penalty": (settings.penalty in PENALTIES, '"lasso", "ridge", "elasticnet" or None'),
        "l1_ratio": (within(settings.l1_ratio, Real, 0, 1), "a number from 0 to 1"),
        "neighbourhood": (settings.neighbourhood in tuple(NEIGHBOURHOODS), '"gaussian" or "bubble"'),
        "epochs": (settings.epochs is None or within(settings.epochs, Integral, 1), "a whole number of 1 or more"),
        "radius": (settings.radius is None or within(settings.radius, Real, 0), "a number of 0 or more"),
        "blend": (not settings.blend, 'off unless the method is "tuned"'),
    }
    for name, (holds, allowed) in rules.items():
        if not holds:
            raise InputError(f"{name} must be {allowed}, not {getattr(settings, name)!r}.")
