"""From a table and settings to a finished model."""

from numbers import Integral, Real
from typing import Any

from somlens.errors import InputError
from somlens.kernels.pool import serial_blas
from somlens.model.model import Model
from somlens.progress import announce
from somlens.regimes.evidence.gathering import finish_model
from somlens.regimes.preparing import prepare
from somlens.regimes.problem import Fit, Problem, Settings
from somlens.som.grid import Grid


def fit_model(
    X: Any,
    y: Any,
    settings: Settings,
    sample_weight: Any = None,
    groups: Any = None,
    classes: bool = False,
    inputs: Any = None,
) -> Model:
    """`inputs` names the columns to use; by default all but row numbers, ids and time stamps."""
    check_settings(settings)
    with serial_blas():
        announce("Preparing the table")
        prepared = prepare(X, y, settings, sample_weight, groups, classes, inputs)
        if prepared.past:
            from somlens.regimes.lagged_fit import fit_with_lags

            prepared, fit = fit_with_lags(prepared, prepared.past, settings, run_method)
        else:
            fit = run_method(prepared.problem, settings)
        return finish_model(prepared.problem, fit, prepared.encoder, prepared.target, prepared.notices, settings)


def run_method(problem: Problem, settings: Settings) -> Fit:
    if settings.method == "classic":
        from somlens.regimes.classic import fit_classic

        return fit_classic(problem, settings)
    from somlens.regimes.tuned.fitting import fit_tuned

    return fit_tuned(problem, settings)


def check_settings(settings: Settings) -> None:
    """Refuse a wrong setting before any work is done."""

    def require(name: str, holds: bool, allowed: str) -> None:
        if not holds:
            raise InputError(f"{name} must be {allowed}, not {getattr(settings, name)!r}.")

    def is_count(value: Any) -> bool:
        return isinstance(value, Integral) and int(value) >= 1

    shape, threshold = settings.shape, settings.threshold
    is_pair = isinstance(shape, tuple | list) and len(shape) == 2 and all(map(is_count, shape))
    is_chance = isinstance(threshold, Real) and 0 < float(threshold) < 1
    require("method", settings.method in ("tuned", "classic"), '"tuned" or "classic"')
    require(
        "shape", is_pair or (isinstance(shape, str) and shape == "auto"), '"auto" or (rows, columns), such as (3, 5)'
    )
    require("max_regimes", is_count(settings.max_regimes), "a whole number of 1 or more")
    require("max_terms", settings.max_terms is None or is_count(settings.max_terms), "a whole number of 1 or more")
    require("threshold", is_chance or threshold == "auto", '"auto" or a probability between 0 and 1')
    require("seed", settings.seed >= 0, "0 or more")
    Grid(1, 1, settings.topology)
