"""New equations on a frozen map, so that regimes keep their numbers and names."""

from dataclasses import dataclass

import pandas as pd

from somlens.model.model import Model


@dataclass(frozen=True)
class Update:
    model: Model  # the updated one
    old_error: float  # RMSE or log loss, both on the same new rows, which neither was fitted on
    new_error: float
    regimes: pd.DataFrame  # "regime" (from 0), "name", "rows", "test_rows", "old_error" and "new_error"
    summary: tuple[str, ...]  # the answer in sentences

    @property
    def improved(self) -> bool:
        return self.new_error < self.old_error
