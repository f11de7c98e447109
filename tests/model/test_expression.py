import numpy as np
import pytest

from somlens import InputError
from somlens.model.expression import parse_expression

COLUMNS = {
    "Torque [Nm]": np.array([2.0, 0, np.nan]),
    "speed": np.array([3.0, 4, 5]),
    "speed - set": np.array([1.0, 1, 1]),
    "Dry mass (kg)": np.array([1.0, 2, 3]),
    "750": np.array([10.0, 20, 30]),
    "mode": np.array(["run", "speed", "run"], object),
}


def value(text):
    return parse_expression(text, COLUMNS).evaluate(COLUMNS.get)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("torque [nm] × SPEED", [6, 0, np.nan]),
        ("dry mass * 2", [2, 4, 6]),
        ("-speed^2 + 1", [-8, -15, -24]),
        ("speed - set + 750", [751, 751, 751]),
        ("`750` / speed", [10 / 3, 5, 6]),
        ("1 / (speed / Torque [Nm])", [2 / 3, np.nan, np.nan]),
        ("log(Torque [Nm])", [np.log(2), np.nan, np.nan]),
        ("Torque [Nm] ^ 0", [1, 1, np.nan]),
        ("3 < speed <= 5 AND mode = 'run'", [0, 0, 1]),
        ("mode == 'speed' or not speed >= 4", [1, 1, 0]),
    ],
)
def test_formulas_as_people_type_them(text, expected):
    np.testing.assert_allclose(np.asarray(value(text), float), expected)


@pytest.mark.parametrize("text", ["__import__('os').getcwd()", "speed.real", "speed[0]", "speed +", "", "1e999", "\0"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="Cannot read the formula"):
        value(text)


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(InputError, match='Did you mean "speed"'):
        value("2 * sped")
