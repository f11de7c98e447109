"""The self-organizing map as a scikit-learn estimator."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from somlens.arrays import Array, Indices, Matrix, Vector
from somlens.errors import InputError
from somlens.som import quality
from somlens.som.epoch import unit_sums
from somlens.som.gaps import gap_notices
from somlens.som.grid import Grid
from somlens.som.nearest import nearest_units
from somlens.som.neighbourhoods import NEIGHBOURHOODS
from somlens.som.sizing import default_shape
from somlens.som.training import END_RADIUS, Training

MOST_UNITS, LONGEST_SIDE = 100_000, 2000

# Neither copied nor searched for gaps: the kernels take both widths of float, and notice gaps as they go.
_AS_GIVEN: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


class SOM(TransformerMixin, BaseEstimator):
    """A self-organizing map, trained in batches.

    Inputs are not rescaled, so standardise them first if their units differ. Cells may be missing.

    Parameters
    ----------
    shape : (rows, columns), or "auto" for about 5 √rows units with sides in the ratio of the data's two main axes.
    topology : "hexagonal" or "rectangular".
    start : "pca" lays the map on the two main axes, and "random" on random rows. An array is a codebook to refine.
    neighbourhood : "gaussian" or "bubble".
    epochs : how many, or None for 15. All but the last may run on a sample of the rows.
    start_radius, end_radius : the neighbourhood in the first and last epoch, in steps between neighbours: a Gaussian's
        standard deviation, or a bubble's reach. A wide end gives a smooth map, and 0 ends as k-means.
    random_state : seeds the samples and the random start.

    Attributes
    ----------
    codebook_ : units by inputs, in the units of `X`. Units are numbered along each row, from the bottom left.
    positions_ : units by (x, y), with neighbours 1 apart.
    shape_ : (rows, columns).
    notices_ : what was missing from the data, one line each.
    """

    def __init__(
        self,
        shape: tuple[int, int] | str = "auto",
        *,
        topology: str = "hexagonal",
        start: str | Matrix = "pca",
        neighbourhood: str = "gaussian",
        epochs: int | None = None,
        start_radius: float | None = None,
        end_radius: float = END_RADIUS,
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.start = start
        self.neighbourhood = neighbourhood
        self.epochs = epochs
        self.start_radius = start_radius
        self.end_radius = end_radius
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train the map. A row of weight 2 counts as two rows."""
        data = validate_data(self, X, **_AS_GIVEN)
        weight = _weights(sample_weight, len(data))
        training = self._training(data)
        codebook = training.approach(data, weight)
        sums = unit_sums(data, codebook, weight)
        if not sums.weights.any():
            raise InputError("Every cell is missing, so there is nothing to train the map on.")
        self._keep(training.grid, training.finish(sums, codebook))
        self.notices_ = gap_notices(data, self._input_names()) if sums.may_have_gaps else []
        for notice in self.notices_:
            warnings.warn(notice, stacklevel=2)
        return self

    def predict(self, X: Any) -> Indices:
        """Each row's nearest unit, on the cells that it has. Ties, and so empty rows, go to the first."""
        return nearest_units(self._rows(X), self.codebook_)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Indices:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def transform(self, X: Any) -> Matrix:
        """Where each row lands on the map: the x and y of its nearest unit."""
        units = self.predict(X)
        return np.asarray(self.positions_[units])

    def hits(self, X: Any) -> Indices:
        """How many rows each unit wins."""
        return quality.hit_counts(self._rows(X), self.codebook_)

    def u_matrix(self) -> Vector:
        """Each unit's mean distance to its neighbours: high along the borders between clusters."""
        check_is_fitted(self)
        return quality.u_matrix(self.codebook_, self.grid_)

    def quantisation_error(self, X: Any) -> float:
        """The mean distance from a row to its nearest unit."""
        return quality.quantisation_error(self._rows(X), self.codebook_)

    def topographic_error(self, X: Any) -> float:
        """The share of rows whose two nearest units are not neighbours."""
        return quality.topographic_error(self._rows(X), self.codebook_, self.grid_)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the quantisation error, since searches look for the highest score."""
        return -self.quantisation_error(X)

    def figure(self, name: str = "u_matrix", X: Any = None, **options: Any) -> Any:
        """A Plotly figure: "u_matrix", "hits" (of the rows in `X`), "plane" (of `input=`) or "planes"."""
        from somlens.explorer.som import som_figure

        check_is_fitted(self)
        if name == "hits" and X is None:
            raise InputError('The figure "hits" needs rows to count: call figure("hits", X).')
        hits = None if X is None else self.hits(X)
        return som_figure(name, self.grid_, self.codebook_, hits, self._input_names(), **options)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(["som_x", "som_y"], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _keep(self, grid: Grid, codebook: Matrix) -> None:
        self.grid_, self.shape_, self.positions_ = grid, (grid.rows, grid.columns), grid.positions
        self.codebook_ = codebook

    def _input_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)]))

    def _rows(self, X: Any) -> Matrix:
        """Rows to place on the map. A frame's columns are matched by name, and others are left aside."""
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            names, columns = self._input_names(), list(getattr(X, "column_names", X.columns))
            if columns != names:
                if missing := [name for name in names if name not in columns]:
                    raise InputError(f'The table has no column "{missing[0]}", which the map was trained on.')
                X = X.select(names) if hasattr(X, "column_names") else X[names]
        rows: Matrix = validate_data(self, X, reset=False, **_AS_GIVEN)
        return rows

    def _training(self, data: Matrix) -> Training:
        """The settings, checked."""
        grid = Grid(*_shape(self.shape, data), self.topology)
        if not isinstance(self.neighbourhood, str) or self.neighbourhood not in NEIGHBOURHOODS:
            raise InputError(f'neighbourhood must be "gaussian" or "bubble", not {self.neighbourhood!r}.')
        if self.epochs is not None and not _is_count(self.epochs):
            raise InputError(f"epochs must be a whole number from 1 up, not {self.epochs!r}.")
        end = _radius("end_radius", self.end_radius)
        first = None if self.start_radius is None else _radius("start_radius", self.start_radius)
        if first is not None and first < end:
            raise InputError(f"start_radius ({first}) is below end_radius ({end}). Raise it, or lower end_radius.")
        start = _start(self.start, grid, data.shape[1])
        return Training(grid, start, self.neighbourhood, self.epochs, first, end, _seed(self.random_state))


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


def _shape(shape: Any, data: Matrix) -> tuple[int, int]:
    if isinstance(shape, str) and shape == "auto":
        return default_shape(data)
    if not isinstance(shape, tuple | list | np.ndarray) or len(shape) != 2 or not all(map(_is_count, shape)):
        raise InputError(f'shape must be "auto" or (rows, columns), both from 1 up, not {shape!r}.')
    rows, columns = map(int, shape)
    if rows * columns > MOST_UNITS or max(rows, columns) > LONGEST_SIDE:
        raise InputError(f"A {rows}x{columns} map is too large: use up to {MOST_UNITS:,} units, {LONGEST_SIDE:,} a side.")
    return rows, columns


def _radius(name: str, radius: Any) -> float:
    if not isinstance(radius, Real) or not 0 <= float(radius) < np.inf:
        raise InputError(f"{name} must be a number from 0 up, not {radius!r}.")
    return float(radius)


def _start(start: Any, grid: Grid, width: int) -> str | Matrix:
    if isinstance(start, str):
        if start not in ("pca", "random"):
            raise InputError(f'start must be "pca", "random" or a codebook, not {start!r}.')
        return start
    codebook = np.asarray(start, float)
    if codebook.shape != (grid.size, width) or not np.isfinite(codebook).all():
        raise InputError(f"A {grid.rows}x{grid.columns} map starts from {grid.size} rows of {width} finite numbers.")
    return codebook


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _weights(sample_weight: Any, n_rows: int) -> Vector | None:
    if sample_weight is None:
        return None
    weight: Vector = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise InputError(f"sample_weight needs one number for each of the {n_rows} rows, not shape {weight.shape}.")
    if weight.min() < 0 or not weight.any():
        raise InputError("Every sample weight must be zero or more, and at least one weight above zero.")
    return weight
