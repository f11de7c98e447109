"""The answer in a few sentences, which the screen and the report both open with."""

import math

from somlens.model.drivers import pattern_sentences
from somlens.model.model import Model
from somlens.model.steps import Lag
from somlens.model.wording import amount, counted, number

NAMED_DELAYS = 6
RARE = 0.2  # a class with a smaller share of the rows is judged by events caught and false alarms


def error_name(model: Model) -> str:
    return "log_loss" if model.target.classes else "rmse"


def headline(model: Model) -> list[str]:
    """Warnings first."""
    evidence = model.evidence
    return [
        *evidence.warnings,
        *_events(model),
        _answer(model),
        evidence.validation,
        *pattern_sentences(model),
        *_delays(model),
    ]


def error_text(value: float, unit: str, classes: bool) -> str:
    return f"log loss {number(value)}" if classes else f"RMSE {amount(value, unit)}"


def _delays(model: Model) -> list[str]:
    used = {model.encoder.terms[term] for term in model.equations.used}
    lags = [step.name for step in model.encoder.added if isinstance(step, Lag) and step.name in used]
    more = f"; and {len(lags) - NAMED_DELAYS} more" if len(lags) > NAMED_DELAYS else ""
    return [f"Delays: {'; '.join(lags[:NAMED_DELAYS])}{more}."] if lags else []


def _events(model: Model) -> list[str]:
    event, confusion = model.evidence.event, model.evidence.confusion
    if event is None or confusion is None:
        return []
    counts = confusion.sum(axis=0)
    events, others = counts[event].sum(), counts[1 - event].sum()
    if events >= RARE * counts.sum():
        return []
    threshold = model.target.threshold if event else 1 - model.target.threshold
    return [
        f'On unseen rows the model catches {counts[event, event]:,} of {events:,} "{model.target.classes[event]}", '
        f"with {counted(counts[1 - event, event], 'false alarm')} in {counted(others, 'other row')}, "
        f"calling it at a probability above {number(threshold)}."
    ]


def _answer(model: Model) -> str:
    scores, target, error = model.evidence.scores, model.target, error_name(model)
    regimes = int((model.evidence.regimes["rows"] > 0).sum())
    own = scores["model"]
    if target.classes:
        quality = f" ({own['accuracy']:.1%} right)"
    else:
        quality = "" if math.isnan(own["r2"]) else f" (R² {own['r2']:.2f})"
    subject = "One equation predicts" if regimes == 1 else f"{regimes} regimes predict"
    rivals = {
        "one equation": "one equation" if regimes > 1 else "",
        "mean": "the classes' shares alone" if target.classes else "the mean",
        "last lab value": "the last lab value",
    }
    beside = [f"{number(scores[key][error])} for {label}" for key, label in rivals.items() if label and key in scores]
    ours = error_text(own[error], target.unit, bool(target.classes))
    return f'{subject} "{target.name}" on unseen rows with {ours}{quality}, against {", ".join(beside)}.'
