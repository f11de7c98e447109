"""A model on one screen: the answer first, then the regimes, then what was done to the data."""

from somlens.cli.screen import say, say_all, show_table
from somlens.model import summaries
from somlens.model.model import Model


def show_answer(model: Model) -> None:
    say_all(summaries.headline(model))
    say()
    show_table(summaries.regime_table(model))
    say_all(model.evidence.notices, "dim")
