"""A file in, a table out."""

from pathlib import Path
from typing import Any

import pandas as pd

from somlens.errors import InputError
from somlens.saving import PathLike
from somlens.tables.options import ReadOptions


def read_table(path: PathLike, **options: Any) -> pd.DataFrame:
    """Read a file as its author meant it. The options are the fields of `ReadOptions`."""
    ReadOptions(**options)
    file = Path(path)
    if not file.is_file():
        raise InputError(f"There is no file {path}.")
    if file.suffix.lower() == ".parquet":
        frame = pd.read_parquet(file)
    elif file.suffix.lower() in (".xlsx", ".xls", ".ods"):
        frame = pd.read_excel(file, engine="calamine")
    else:
        frame = pd.read_csv(file, engine="pyarrow")
    frame = frame.rename(columns=str)
    frame.attrs = {"units": {}, "notices": [], "source": file.name}
    return frame
