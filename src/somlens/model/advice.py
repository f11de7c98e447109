"""The smallest change of a row's inputs that the model says reaches a wanted target."""

from dataclasses import dataclass

from somlens.model.model import Label


@dataclass(frozen=True)
class Change:
    feature: str
    unit: str
    old: float
    new: float


@dataclass(frozen=True)
class Advice:
    """If `reached` is false, no change gets there, and `changes` is the one that comes nearest."""

    reached: bool
    changes: tuple[Change, ...]  # only the inputs that move, the largest move first
    wanted: Label
    regime: int  # from 0; the changed row stays in it
    before: float  # the prediction, or the probability of the wanted class
    after: float
    summary: tuple[str, ...]  # the answer in sentences; the last says that it is an association
