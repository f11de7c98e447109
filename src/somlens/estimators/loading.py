"""From a model file back to the estimator that saved it."""

import somlens
from somlens.errors import InputError
from somlens.estimators.base import ModelEstimator
from somlens.model.file import load_model
from somlens.model.model import Model
from somlens.saving import PathLike

ESTIMATORS = ("RegimeRegressor", "RegimeClassifier", "SpectraRegressor", "SOMRegressor")


def load(path: PathLike) -> ModelEstimator:
    """The fitted estimator in a `.somlens` file. Nothing in the file is executed."""
    return estimator_for(load_model(path))


def estimator_for(model: Model) -> ModelEstimator:
    name = model.settings.get("estimator", "RegimeClassifier" if model.target.classes else "RegimeRegressor")
    if name not in ESTIMATORS:
        raise InputError(f"The model was made by {name!r}, which this somlens does not have. Upgrade somlens.")
    kind: type[ModelEstimator] = getattr(somlens, name)
    return kind.from_model(model)
