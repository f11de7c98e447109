"""Whole fits give the same model file, byte for byte, however they are run."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
from regime_cases import as_classes, two_regimes

from somlens import RegimeClassifier, RegimeRegressor
from somlens.model.file import model_bytes

CASES = [(classes, method) for classes in (False, True) for method in ("tuned", "classic")]


def fit(case):
    (classes, method), (X, y) = case, two_regimes(300)
    estimator = (RegimeClassifier if classes else RegimeRegressor)(method=method, max_regimes=4)
    return model_bytes(estimator.fit(X, as_classes(y) if classes else y).model_)


@pytest.fixture(scope="module")
def on_one_thread():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOMLENS_THREADS", "1")
        return list(map(fit, CASES))


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("SOMLENS_THREADS", "3")


def test_fits_at_the_same_time(on_one_thread):
    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(fit, 2 * CASES)) == 2 * on_one_thread


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_in_a_child_forked_after_a_fit(on_one_thread):
    assert fit(CASES[0]) == on_one_thread[0]
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.map_async(fit, CASES).get(120) == on_one_thread
