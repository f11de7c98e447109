"""Reading Parquet into the few column types that the other formats give."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from somlens.errors import InputError
from somlens.tables import limits
from somlens.tables.draft import Column, Draft, is_numeric
from somlens.tables.splitting import tidy_cells


def read_parquet(data: bytes, draft: Draft) -> None:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        limits.check_shape(about.num_rows, about.num_columns, draft.source)
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        limits.check_bytes(size, f"{draft.source} unpacks to")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{draft.source} is damaged or cut short. Export it again.") from error
    draft.decimal = draft.decimal or "."
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_") and is_numeric(column):
            continue
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type) or name in draft.columns:
            draft.note("Left out {columns}: a column must have its own name and one number or text to a cell.", name)
        else:
            draft.columns["index" if name == "__index_level_0__" else name.strip()] = _plain(column)
    attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    if isinstance(units := attrs.get("units"), dict):
        draft.units = {name: str(unit) for name, unit in units.items()}


def _plain(column: Column) -> Column:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.cast(kind.value_type))
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
    if pa.types.is_duration(kind):
        return pa.array(column.to_pandas().dt.total_seconds())
    if pa.types.is_decimal(kind) or pa.types.is_floating(kind):
        return column.cast(pa.float64())
    return column if pa.types.is_boolean(kind) else tidy_cells(column)
