import naive_som as naive
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from somlens import SOM, InputError

EXCUSED = {"check_sample_weight_equivalence_on_dense_data": "samples differ; it is tested on a fixed map instead"}


@pytest.fixture
def table():
    return pd.DataFrame(naive.curved_rows(300, 3), columns=["flow %", "µ <1>", "select"])


@parametrize_with_checks([SOM(), SOM((2, 3), start="random")], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_weight_counts_as_repeats_on_a_fixed_map(table):
    repeats = np.arange(len(table)) % 3
    som = SOM((3, 4), start=SOM((3, 4)).fit(table).codebook_)
    weighted = som.fit(table, sample_weight=repeats).codebook_
    np.testing.assert_allclose(som.fit(table.loc[table.index.repeat(repeats)]).codebook_, weighted)


def test_what_a_fitted_map_tells(table):
    som = SOM((4, 5)).fit(table)
    units = naive.nearest(table.to_numpy(), som.codebook_)
    np.testing.assert_array_equal(som.predict(table), units)
    np.testing.assert_array_equal(som.transform(table), som.positions_[units])
    np.testing.assert_array_equal(som.hits(table), np.bincount(units, minlength=20))
    assert (som.shape_, som.u_matrix().shape, som.notices_) == ((4, 5), (20,), [])
    assert -som.score(table) == pytest.approx(np.linalg.norm(table - som.codebook_[units], axis=1).mean())
    assert som.topographic_error(table) < 0.1


def test_in_a_pipeline_that_gives_frames(table):
    places = make_pipeline(StandardScaler(), SOM()).set_output(transform="pandas").fit_transform(table)
    assert list(places.columns) == ["som_x", "som_y"]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_columns_are_matched_by_name(table, kind):
    som = SOM((3, 3)).fit(kind(table))
    shuffled = table.iloc[:, ::-1].assign(note="text")
    np.testing.assert_array_equal(som.predict(kind(shuffled)), naive.nearest(table.to_numpy(), som.codebook_))
    with pytest.raises(InputError, match='no column "select"'):
        som.predict(kind(table.drop(columns="select")))


def test_numbers_as_names_are_names_too(table):
    table.columns = [850, 852.5, "fat"]
    som = SOM((3, 3)).fit(table)
    np.testing.assert_array_equal(som.predict(table.iloc[:, ::-1]), som.predict(table))


@pytest.mark.parametrize("value", ["wet", pd.Timestamp("2024-01-01")])
def test_a_column_that_is_not_numeric_is_named(table, value):
    with pytest.raises(InputError, match='"feed" is not numeric'):
        SOM().fit(table.assign(feed=value))


def test_what_is_missing_is_said_and_changes_nothing(table):
    holed = table.assign(dead=np.nan).reindex(range(302))
    holed.iloc[301, 0] = np.inf
    start = SOM((3, 3)).fit(table).codebook_
    with pytest.warns(UserWarning) as said:
        som = SOM((3, 3), start=np.column_stack([start, np.zeros(9)])).fit(holed)
    assert [str(warning.message) for warning in said] == som.notices_
    assert som.notices_ == [
        "Infinite cells were treated as missing: 1.",
        "Rows with no value were left out: 2.",
        'Inputs with no value play no part in the map: "dead".',
    ]
    np.testing.assert_allclose(som.codebook_[:, :3], SOM((3, 3), start=start).fit(table).codebook_)
    assert (len(som.predict(holed)), som.hits(holed).sum()) == (302, 300)
    np.testing.assert_array_equal(som.predict(table.assign(dead=1e9)), som.predict(holed)[:300])


@pytest.mark.parametrize("data", [[[1.0]], [[0.1, 7]] * 9, naive.curved_rows(4, 50), naive.curved_rows(9, 1)])
@pytest.mark.parametrize("shape", ["auto", (1, 1), (1, 7), (12, 12)])
def test_few_rows_few_inputs_and_many_units(data, shape):
    som = SOM(shape).fit(data)
    assert (np.min(data, axis=0) - 1e-12 <= som.codebook_).all()
    assert (som.codebook_ <= np.max(data, axis=0) + 1e-12).all()
    assert som.predict(data[:1]).shape == (1,)


@pytest.mark.parametrize(
    "settings",
    [
        {"shape": 5},
        {"shape": (0, 3)},
        {"shape": (2.5, 3)},
        {"shape": (1000, 1000)},
        {"topology": "torus"},
        {"start": "zeros"},
        {"start": np.zeros((2, 2))},
        {"neighbourhood": "hat"},
        {"epochs": 0},
        {"end_radius": -1},
        {"end_radius": np.nan},
        {"start_radius": 0.1},
    ],
)
def test_a_bad_setting_gets_one_line(table, settings):
    with pytest.raises(InputError, match=r"^[^\n]+\.$"):
        SOM(**settings).fit(table)


def test_nothing_to_train_on(table):
    with pytest.raises(InputError, match="Every cell is missing"):
        SOM().fit(table * np.nan)
    with pytest.raises(InputError, match="weight"):
        SOM().fit(table, sample_weight=-np.ones(len(table)))


def test_figures(table):
    som = SOM((3, 4)).fit(table)
    assert all(figure.data for figure in (som.figure(), som.figure("hits", table), som.figure("planes")))
    assert som.figure("plane", input="select").data
    with pytest.raises(InputError, match="needs rows"):
        som.figure("hits")
