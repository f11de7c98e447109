"""Whether a model still fits the rows that reach it."""

from dataclasses import dataclass

import pandas as pd

from somlens.model.model import Model

COVERAGE = 0.9


@dataclass(frozen=True)
class Monitoring:
    """Its three tables share these columns, with NaN where nothing is known:

    "rows", "novel" (a share), "measured" (rows with a target), "bias" (mean of measured minus predicted), "error"
    (RMSE, or log loss), "coverage" (the share inside their 90% interval) and "accuracy". Classes have no bias or
    coverage, and numbers no accuracy. Regimes count from 0.
    """

    model: Model
    alarms: tuple[str, ...]  # why the model needs attention and what to do, a sentence or two each
    findings: tuple[str, ...]  # what was seen, alarming or not
    notices: tuple[str, ...]  # what was done to the data
    shift: float  # the share of rows that would have to change regime to give the usual mix
    expected_error: float  # on unseen rows, when the model was made
    regimes: pd.DataFrame  # a row per regime, also with "regime", "name", "share", "usual_share" and "expected_error"
    periods: pd.DataFrame  # a row per stretch of rows, also with "start" and "end": times, or row numbers from 1
    timeline: pd.DataFrame  # a row per period and regime that has rows, also with "start", "end" and "regime"
    causes: pd.DataFrame  # "reason" and "rows": what made rows novel, commonest first

    @property
    def needs_attention(self) -> bool:
        return bool(self.alarms)

    @property
    def summary(self) -> list[str]:
        """The answer in sentences, the verdict first."""
        verdict = "The model needs attention." if self.alarms else "Nothing needs attention."
        return [verdict, *self.alarms, *self.findings]
