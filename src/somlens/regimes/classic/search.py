"""The search over map sizes. Validation rows choose penalties and size; test rows, which chose nothing, score them."""

from dataclasses import dataclass, replace

import numpy as np

from somlens.arrays import Array, Indices, Vector
from somlens.kernels.pool import serial_blas
from somlens.model.equations import respond
from somlens.model.evidence import Columns
from somlens.model.map import Map
from somlens.progress import announce
from somlens.regimes.classic.equations import Candidate
from somlens.regimes.classic.settings import check_classic
from somlens.regimes.classic.study import Study
from somlens.regimes.problem import Fit, Problem, Settings, Split, Unseen
from somlens.som.grid import Grid

PAPER_SHAPES = [(rows, columns) for rows in range(1, 6) for columns in range(rows, 6)]
ROWS_PER_REGIME = 10  # a larger map than this allows is not tried
SPLIT_CELLS = 100_000  # the automatic splits are each searched afresh, for as long as they add up to no more cells
STAGE = "Trying map sizes"


@dataclass(frozen=True)
class Trial:
    """How one size did in one split. A score is the summed weight, loss and weight of rows classed right."""

    map: Map
    scores: dict[str, Vector]
    held_losses: Vector  # weighted, per validation row
    tested: Array  # the predictions for the test rows


def fit_classic(problem: Problem, settings: Settings) -> Fit:
    check_classic(settings)
    splits, grids = _splits(problem, settings), _grids(problem, settings)
    tried = grids if grids[0].size == 1 else [Grid(1, 1, settings.topology), *grids]
    totals, bounds, tests = [], [], []
    with serial_blas():
        for done, (train, test) in enumerate(splits):
            study, trials = Study(problem, settings, np.asarray(train, np.int64)), []
            for grid in tried:
                announce(STAGE, (done + len(trials) / len(tried)) / len(splits))
                trials.append(_try(Candidate.fit(study, study.train_map(grid)), test))
            bounds.append(_bounds(trials, tried, study)[-len(grids) :])
            totals.append([trial.scores for trial in trials])
            tests.append((test, trials[-len(grids) :][int(np.argmin(bounds[-1]))].tested, trials[0].tested))
        announce("Fitting the equations")
        grid = grids[int(np.argmin(np.mean(bounds, axis=0)))]
        study = Study(problem, settings, np.arange(len(problem.target)))
        final = Candidate.fit(study, study.final_map(trials[tried.index(grid)].map), final=True)
        inference = final.inference() if settings.penalty is None else None
    regime_map = replace(final.map, usual=int(np.bincount(final.units).argmax()))
    table = _table(tried, totals, grid, problem)
    return Fit(regime_map, final.equations(), _unseen(tests), table, inference=inference, notices=_notices(final))


def _splits(problem: Problem, settings: Settings) -> tuple[Split, ...]:
    splits = problem.validation.splits
    automatic = settings.cv is None or isinstance(settings.cv, str)
    return splits[-max(SPLIT_CELLS // problem.matrix.size, 1) :] if automatic else splits


def _grids(problem: Problem, settings: Settings) -> list[Grid]:
    if not isinstance(settings.shape, str):
        return [Grid(int(settings.shape[0]), int(settings.shape[1]), settings.topology)]
    most = max(min(settings.max_regimes, len(problem.target) // ROWS_PER_REGIME), 1) if problem.on_map.any() else 1
    return [Grid(rows, columns, settings.topology) for rows, columns in PAPER_SHAPES if rows * columns <= most]


def _try(candidate: Candidate, test: Indices) -> Trial:
    study, problem = candidate.study, candidate.study.problem
    equations, held = candidate.equations(), study.rows[study.held]
    predicted = respond(equations.scores(problem.matrix, candidate.units), equations.link)
    trained = candidate.equations(with_held_rows=False)
    validated = respond(trained.scores(problem.matrix, candidate.units)[held], trained.link)
    scores = {
        "train": _score(problem, study.rows, predicted[study.rows]),
        "validation": _score(problem, held, validated),
        "test": _score(problem, test, predicted[test]),
    }
    return Trial(
        candidate.map, scores, problem.weight[held] * _losses(problem.target[held], validated), predicted[test]
    )


def _losses(target: Vector, predicted: Array) -> Vector:
    if predicted.ndim == 1:
        return np.asarray((predicted - target) ** 2)
    return np.asarray(-np.log(predicted[np.arange(len(target)), target.astype(np.int64)]))


def _score(problem: Problem, rows: Indices, predicted: Array) -> Vector:
    target, weight = problem.target[rows], problem.weight[rows]
    right = weight @ (predicted.argmax(axis=1) == target) if problem.n_classes else 0
    return np.array([weight.sum(), weight @ _losses(target, predicted), right])


def _bounds(trials: list[Trial], grids: list[Grid], study: Study) -> Vector:
    """The most that each size may lose to one equation, so that regimes have to win clearly.

    Each regime chose its penalty on these rows, and is charged what one free parameter gains by chance.
    """
    one = trials[0].held_losses
    if len(one) < 2:
        return np.array([float(grid.size) for grid in grids])
    bounds = []
    for trial, grid in zip(trials, grids, strict=True):
        gaps, chance = trial.held_losses - one, 0.5 if study.problem.n_classes else trial.held_losses.mean()
        bounds.append(gaps.mean() + chance * (grid.size - 1) / len(one) + gaps.std() / np.sqrt(len(one)))
    # Sizes that differ by rounding alone, as when all fit perfectly, go to the smallest.
    return np.array(bounds) + 1e-8 * study.target_basis[1] ** 2 * np.array([grid.size for grid in grids])


def _unseen(tests: list[tuple[Indices, Array, Array]]) -> Unseen:
    rows, predicted, one_equation = (np.concatenate(part) for part in zip(*tests, strict=True))
    rows, first = np.unique(rows, return_index=True)
    return Unseen(rows, predicted[first], one_equation[first])


def _table(grids: list[Grid], totals: list[list[dict[str, Vector]]], chosen: Grid, problem: Problem) -> Columns:
    """The paper's Table 1, with the validation rows that made the choice beside the test rows."""
    table: Columns = {"shape": [f"{grid.rows}x{grid.columns}" for grid in grids]}
    table["regimes"] = [grid.size for grid in grids]
    for part in "train", "validation", "test":
        weight, loss, right = np.sum([[scores[part] for scores in split] for split in totals], axis=0).T
        weight[weight == 0] = np.nan
        table[f"{part}_error"] = (loss / weight if problem.n_classes else np.sqrt(loss / weight)).tolist()
        if problem.n_classes:
            table[f"{part}_accuracy"] = (right / weight).tolist()
    return table | {"chosen": [grid == chosen for grid in grids]}


def _notices(final: Candidate) -> tuple[str, ...]:
    borrowing = [str(at + 1) for at, regime in enumerate(final.regimes) if regime.borrows]
    separated = [str(at + 1) for at, regime in enumerate(final.regimes) if regime.separated]
    texts = (
        (borrowing, "Regimes with too few rows borrow their neighbours' for their equations: {}."),
        (separated, "Regimes whose inputs separate the classes have a slight ridge penalty and no p-values: {}."),
    )
    return tuple(text.format(", ".join(regimes)) for regimes, text in texts if regimes)
