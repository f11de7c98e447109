"""Making one label of the spellings that differ only in case, spaces or a final full stop."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somlens.tables.draft import Column, Draft, blanked, distinct, holds
from somlens.tables.names import fold
from somlens.tables.vocabulary import NOTHING, names_id

_MOST_LABELS = 5000


def tidy_labels(draft: Draft, as_is: set[str]) -> None:
    for name, column in draft.texts().items():
        if name not in as_is:
            draft.columns[name] = _merged(name, _without_gaps(name, column, draft), draft)


def _without_gaps(name: str, column: Column, draft: Draft) -> Column:
    gaps = pc.is_in(pc.utf8_lower(column), pa.array(NOTHING | set(map(fold, draft.options.missing))))
    if found := pc.unique(column.filter(gaps)).to_pylist():
        draft.note("Read {cells} such as {examples} as missing in {columns}.", name, pc.sum(gaps).as_py(), found)
    return blanked(column, holds(gaps))


def _merged(name: str, column: Column, draft: Draft) -> Column:
    cells, places = distinct(column)
    # In ids, which seldom repeat, case may be all that tells two apart.
    if len(cells) > _MOST_LABELS or (names_id(name) and len(cells) > len(column) / 2) or not len(cells):
        return column
    spellings = cells.to_pylist()
    counts = np.bincount(places[places >= 0])
    keys = [fold(spelling).removesuffix(".") for spelling in spellings]
    usual: dict[str, int] = {}
    for at in np.argsort(-counts, kind="stable"):
        usual.setdefault(keys[at], at)
    if set(usual) <= {"true", "false"}:
        labels = [key == "true" for key in keys]
    else:
        labels = [unicodedata.normalize("NFC", spellings[usual[key]]) for key in keys]
        if others := [at for at, key in enumerate(keys) if usual[key] != at]:
            draft.note(
                "Gave {cells} such as {examples} the usual spelling of their label in {columns}; --as-is keeps them.",
                name,
                counts[others].sum(),
                [spellings[at] for at in others],
            )
    return pa.array(labels).take(pa.array(places, mask=places < 0))
