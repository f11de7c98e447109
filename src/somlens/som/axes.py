"""The main directions of a table, from a sample of its rows."""

from dataclasses import dataclass

import numpy as np

from somlens.arrays import Matrix, Vector

SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Axes:
    centre: Vector
    directions: Matrix  # two unit vectors as rows, the main one first
    spreads: Vector  # the standard deviation along each


def main_axes(data: Matrix) -> Axes:
    sample = np.asarray(data[:: -(-len(data) // SAMPLE_ROWS)], float)
    present = np.isfinite(sample)
    centre = np.where(present, sample, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    _, values, vectors = np.linalg.svd(np.where(present, sample - centre, 0), full_matrices=False)
    directions, spreads = np.zeros((2, len(centre))), np.zeros(2)
    directions[: len(values)], spreads[: len(values)] = vectors[:2], values[:2] / np.sqrt(len(sample))
    return Axes(centre, directions, spreads)
