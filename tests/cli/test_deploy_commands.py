from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from engines import assert_same, in_python, in_sqlite
from plant_files import PLAIN, process, run, saved

from somlens import datasets, load


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(frame, *options, target="y"):
    assert run("fit", saved(frame, "old.csv"), "--target", target, "-o", "m.somlens", *options) == 0


def test_an_offset_is_reported_by_the_exit_code_and_cured_by_an_update(capsys):
    fit(process(600), *PLAIN)
    assert run("monitor", "m.somlens", saved(process(300, seed=1), "new.csv"), "-o", "quiet.html") == 0
    drifted = process(300, seed=2).assign(y=lambda frame: frame["y"] + 2)
    assert run("monitor", "m.somlens", saved(drifted, "new.csv"), "-o", "loud.html") == 3
    assert "The model needs attention." in Path("loud.html").read_text(encoding="utf-8")
    lab = saved(drifted[["time", "y"]][::5], "lab.csv")
    assert (
        run("update", "m.somlens", saved(drifted.drop(columns="y"), "tags.csv"), "--lab", lab, "-o", "n.somlens") == 0
    )
    assert "refitted, on 60 rows" in capsys.readouterr().out
    assert run("monitor", "n.somlens", "new.csv") == 0
    assert run("update", "m.somlens", "new.csv", "-o", "m.somlens") != 0


def test_empty_inputs_and_shutdowns_that_the_model_knows_of_raise_no_alarm():
    frame = process(600).assign(on=(np.arange(600) < 450).astype(float), e=np.nan)
    frame.loc[450:, "a"] = -50
    fit(frame, "--where", "on > 0", *PLAIN)
    assert run("monitor", "m.somlens", "old.csv") == 0


@pytest.mark.parametrize(
    ("make", "target", "options"),
    [
        (lambda: process(400).astype({"time": str}), "y", ["--lags", "auto"]),
        (lambda: datasets.tecator()[:90], "fat", []),
    ],
)
def test_a_fitted_model_is_exported_updated_and_reported(make, target, options):
    frame = make()
    fit(frame, *options, target=target)
    assert run("update", "m.somlens", "old.csv", "-o", "n.somlens") == 0
    assert run("report", "n.somlens") == 0
    assert run("export", "n.somlens", "-o", "n.sql") == run("export", "n.somlens", "-o", "n.py") == 0
    model, rows = load("n.somlens").model_, pd.read_csv("old.csv")
    assert_same(in_sqlite(Path("n.sql").read_text(encoding="utf-8"), rows), model, rows)
    assert_same(in_python("n.py", rows), model, rows)
