"""A model as a file that predicts without somlens."""

from pathlib import Path

from somlens.errors import InputError
from somlens.export.core import core_of
from somlens.export.dialects import DIALECTS
from somlens.export.python import python_source
from somlens.export.sql import sql_query
from somlens.export.workbook import workbook_bytes
from somlens.model.model import Model
from somlens.saving import PathLike, replacing

__all__ = ["DIALECTS", "export_model"]


def export_model(
    model: Model, path: PathLike, *, table: str = "data", dialect: str = "sqlite", order: str | None = None
) -> None:
    """Write the model in the format that the name ends in. The other arguments concern SQL only."""
    if dialect not in DIALECTS:
        raise InputError(f'The dialect must be one of {", ".join(DIALECTS)}, not "{dialect}".')
    match Path(path).suffix.lower():
        case ".sql":
            content = sql_query(core_of(model), table, DIALECTS[dialect], order).encode()
        case ".py":
            content = python_source(core_of(model)).encode()
        case ".xlsx":
            content = workbook_bytes(core_of(model))
        case _:
            raise InputError(f"Cannot export a model as {Path(path).name}: end its name in .sql, .py or .xlsx.")
    with replacing(path) as draft:
        draft.write_bytes(content)
