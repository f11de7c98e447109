"""scikit-learn's own checks of an estimator."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from somlens import RegimeClassifier, RegimeRegressor

# The checks are about the interface, so two folds and few regimes keep them quick.
ESTIMATORS = [
    kind(method=method, cv=2, max_regimes=2)
    for kind in (RegimeRegressor, RegimeClassifier)
    for method in ("classic", "tuned")
]


def expected_failures(estimator):
    return {"check_sample_weight_equivalence_on_dense_data": "Repeating rows changes the folds and the map's start."}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
