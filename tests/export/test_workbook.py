import openpyxl
import pytest
from built_models import AWKWARD, CASES, LAGGED, spectra
from engines import assert_same, in_libreoffice, type_rows

from somlens import InputError
from somlens.export.files import export_model


def decimal_commas():
    model, frame = CASES["ties"]()
    return model, frame.assign(a="1,5")


@pytest.fixture(scope="module")
def calculated(tmp_path_factory):
    """LibreOffice is slow to start, so it takes all the workbooks at once."""
    folder = tmp_path_factory.mktemp("workbooks")
    cases = {name: make() for name, make in (CASES | {"decimal commas": decimal_commas}).items()}
    paths = [folder / f"{name}.xlsx" for name in cases]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("somlens.export.workbook.MOST_ROWS", 41)
        for path, (model, frame) in zip(paths, cases.values(), strict=True):
            export_model(model, path)
            type_rows(path, frame)
    return {name: (sheet, *cases[name]) for name, sheet in zip(cases, in_libreoffice(paths), strict=True)}


@pytest.mark.parametrize("case", CASES)
def test_the_formulas_predict_as_the_model_does(case, calculated):
    sheet, model, frame = calculated[case]
    assert_same(sheet[: len(frame)], model, frame)
    assert set(sheet["prediction"][len(frame) :]) <= {""}


def test_a_number_written_another_way_gives_no_prediction(calculated):
    sheet, _, frame = calculated["decimal commas"]
    assert set(sheet["prediction"][: len(frame)]) == {"text in a number"}


def test_names_stay_text_and_numbers_keep_every_digit(tmp_path):
    model, _ = CASES["awkward names"]()
    export_model(model, tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    assert [cell.value for cell in book["Predict"][2][4 : 4 + len(AWKWARD)]] == AWKWARD
    cells = [*book["Predict"][2], *(cell for sheet in book.worksheets[1:] for row in sheet for cell in row)]
    assert "f" not in {cell.data_type for cell in cells}
    assert set(model.map.codebook.ravel()) <= {cell.value for cell in cells}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (LAGGED["lags in time"], 'cannot look back for "a, earlier"'),
        (lambda: spectra(6000, msc=True), "16,384 columns"),
    ],
)
def test_what_a_workbook_cannot_express_is_refused_by_name(make, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export_model(make()[0], tmp_path / "model.xlsx")
    assert not list(tmp_path.iterdir())
